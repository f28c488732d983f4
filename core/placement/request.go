package placement

import "github.com/allot-scheduler/allot/core/access"

// Request is what the rules know about an application.
type Request struct {
	// Queue is the queue that the application asked for, as it was written.
	Queue string
	User  access.User
	Tags  map[string]string
}

// Tree is the live queue tree. Paths are in lower case and start with "root".
type Tree interface {
	// Queue describes the queue at path, if there is one.
	Queue(path string) (Queue, bool)
	// MaySubmit reports whether an ACL on the existing queue at path, or on an ancestor, admits user.
	MaySubmit(path string, user access.User) bool
}

// Queue is what the rules need to know about an existing queue.
type Queue struct {
	Leaf     bool
	Draining bool
}
