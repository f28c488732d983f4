package placement

// userName names the queue after the user.
type userName struct{}

func (userName) target(r Request) (target, bool) { return child(r.User.Name), r.User.Name != "" }

func (userName) lack() string { return "has no user" }

func (userName) describe() (string, map[string]string) { return "user", map[string]string{} }
