package server

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestReadersGetATenthOfABusyPartitionAndAllOfAnIdleOne(t *testing.T) {
	for name, c := range map[string]struct {
		read, slice time.Duration
		least, most float64
	}{
		"busy":                  {time.Millisecond, sliceTime, 0.09, 0.11},
		"busy, with long reads": {15 * time.Millisecond, sliceTime, 0.09, 0.11},
		"idle":                  {time.Millisecond, 0, 0.99, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			var share readerShare
			var reading time.Duration
			began := time.Now()
			for time.Since(began) < 10*time.Second {
				if delay := share.delay(); delay == 0 {
					share.charge(func() { time.Sleep(c.read) })
					reading += c.read
				} else if c.slice == 0 {
					time.Sleep(delay)
				}
				if c.slice > 0 {
					share.noteWork()
					time.Sleep(c.slice)
				}
			}
			if got := reading.Seconds() / time.Since(began).Seconds(); got < c.least || got > c.most {
				t.Errorf("%s: readers had %.3f of the time", name, got)
			}
		})
	}
}

func TestOneLongReadDoesNotShutReadersOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var share readerShare
		share.noteWork()
		share.delay()
		share.charge(func() { time.Sleep(time.Second) })
		began := time.Now()
		for share.noteWork(); share.delay() > 0; share.noteWork() {
			time.Sleep(sliceTime)
		}
		if waited := time.Since(began); waited > 250*time.Millisecond {
			t.Errorf("the next reader waited %v", waited)
		}
	})
}
