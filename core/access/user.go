package access

// User is who submitted an application.
type User struct {
	Name   string
	Groups []string
}
