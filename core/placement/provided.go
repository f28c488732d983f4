package placement

// provided names the queue that the application asked for.
type provided struct{}

func (provided) target(r Request) (target, bool) { return pathOrChild(r.Queue), r.Queue != "" }

func (provided) lack() string { return "names no queue" }

func (provided) describe() (string, map[string]string) { return "provided", map[string]string{} }
