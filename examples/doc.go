// Package examples holds the tests of the example shims and workloads in the directories below it.
package examples
