// Package access says who a user is and what the user may do.
//
// An [ACL] is plain data, which the engine consults as it places an application. Finding a user's
// groups may take a round trip to a directory, so a [Resolver] does that outside the engine, and
// the engine sees only the finished [User].
package access
