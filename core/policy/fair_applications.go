package policy

import "math"

// fairApplications serves the application with the smallest dominant share first.
type fairApplications struct{}

func (fairApplications) Position(app Application) int64 {
	// Floats that are not negative sort as their bits do.
	return int64(math.Float64bits(app.Base.Share(app.Used)))
}
