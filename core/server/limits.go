package server

import (
	"fmt"
	"strings"
)

// The limits on what a shim sends. Each is above what a cluster of 10,000 nodes
// brings, and above what Kubernetes can store: a running pod that was rejected
// would go uncounted.
const (
	// MaxPartitions bounds the partitions that shims can make a core keep.
	MaxPartitions = 256
	// MaxNameBytes bounds a key, name or ID.
	MaxNameBytes = 4096
	// MaxUpdateBytes bounds each update but Hello and Configuration.
	MaxUpdateBytes = 4 << 20
	// MaxTaskGroups and MaxGangMembers bound one gang.
	MaxTaskGroups  = 1024
	MaxGangMembers = 1 << 20
	// MaxSettings bounds the settings of a Configuration, and the build information of a Hello.
	MaxSettings = 1024

	maxPartitionNameBytes = 253
	// maxTextBytes is where a text for people is cut. It is never a reason to refuse.
	maxTextBytes = 4096
)

// name is the text of a field that identifies something.
type name struct {
	field, text string
}

// checkNames refuses an empty id, and any name that is too long.
func checkNames(id name, others ...name) error {
	if id.text == "" {
		return fmt.Errorf("%s is empty", id.field)
	}
	for _, other := range others {
		if err := other.check(); err != nil {
			return err
		}
	}
	return id.check()
}

func (n name) check() error {
	if len(n.text) > MaxNameBytes {
		return fmt.Errorf("%s has %d bytes, and the limit is %d", n.field, len(n.text), MaxNameBytes)
	}
	return nil
}

// checkLabels refuses a label that is not of the form key=value.
func checkLabels(labels []string) error {
	for _, label := range labels {
		if strings.IndexByte(label, '=') < 1 {
			return fmt.Errorf("label %.100q is not of the form key=value", label)
		}
	}
	return nil
}

// clip makes a text for people short and valid enough to keep or send.
func clip(text string) string {
	if len(text) > maxTextBytes {
		text = text[:maxTextBytes-len("...")] + "..."
	}
	return validText(text)
}

// validText drops what protobuf would refuse to encode.
func validText(text string) string { return strings.ToValidUTF8(text, "") }
