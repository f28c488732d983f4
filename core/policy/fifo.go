package policy

// fifo serves the oldest application first.
type fifo struct{}

func (fifo) Position(app Application) int64 { return app.Submitted }
