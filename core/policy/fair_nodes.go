package policy

// fairNodes fills the emptiest node first, which spreads the load.
type fairNodes struct{}

func (fairNodes) Score(used float64) float64 { return used }
