package leader

import "time"

// sweep is a clean-up that waits for a session to settle. Only the session's handlers use it.
type sweep struct {
	timer *time.Timer
}

func (s *sweep) after(delay time.Duration, clean func()) {
	s.cancel()
	s.timer = time.AfterFunc(delay, clean)
}

func (s *sweep) cancel() {
	if s.timer != nil {
		s.timer.Stop()
	}
}
