package transport

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneAddressCannotUseUpTheRateOfOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter()
		admitted := func(host string) (n int) {
			for port := 0; ; port++ {
				if err := l.enter(fmt.Sprintf("%s:%d", host, port)); errors.Is(err, errTooFast) {
					return port
				}
				l.leave()
			}
		}
		if got := admitted("a"); got != RequestBurst {
			t.Errorf("admitted %d at once, want %d", got, RequestBurst)
		}
		time.Sleep(time.Second)
		if got := admitted("a"); got != RequestsPerSecond {
			t.Errorf("admitted %d after a second, want %d", got, RequestsPerSecond)
		}
		// Some address may share a's bucket, but not all of these.
		if got := max(admitted("b"), admitted("c"), admitted("d"), admitted("e")); got != RequestBurst {
			t.Errorf("admitted %d from elsewhere, want %d", got, RequestBurst)
		}
	})
}
