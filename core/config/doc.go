// Package config reads and checks queues.yaml.
//
// [Parse] is the one validator, for start-up, reload, REST and the command line. What it accepts
// always applies. It works in three steps, and each goes on after an error so that one run finds
// them all:
//
//  1. The decoder fills a [Document], which mirrors the file, and remembers the line of each value.
//  2. The builders turn each entry into its typed form, such as a [Partition] or a [Queue].
//  3. The checks of the hierarchy compare each queue with its ancestors and its children.
//
// A file that runs YuniKorn must load, so a fault that YuniKorn lets through is a warning here.
// [Check] gives the whole [Report], which also says where YuniKorn would read the file otherwise.
package config
