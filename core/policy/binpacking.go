package policy

// binpacking fills the fullest node first, which leaves whole nodes free.
type binpacking struct{}

func (binpacking) Score(used float64) float64 { return -used }
