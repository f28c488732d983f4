package workload

import _ "embed" // for demo.yaml

//go:embed demo.yaml
var demo []byte

// Demo returns a small cluster on which something is always happening.
func Demo() (*Workload, error) { return Parse("demo", demo) }
