// Package placement chooses the queue of an application.
//
// [Rules] are tried in order, and the first that gives a usable queue wins. Every [Rule] works the
// same way (filter, parent rule, create) and differs only in its [Source], which says where the
// queue's name comes from. To add a kind of rule, write a Source in a file of its own and list it
// in sources.
//
// The package only reads the queue [Tree]. The engine creates the queue that the rules name.
package placement
