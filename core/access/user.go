package access

// User is who submitted an application.
type User struct {
	Name   string
	Groups []string
}

// Nobody stands in for a user who cannot be resolved, but whose pods already run and must be counted.
func Nobody() User { return User{Name: "nobody", Groups: []string{"nogroup"}} }
