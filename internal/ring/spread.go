package ring

import "math"

// A Spread says how evenly something is shared.
type Spread struct {
	Total     float64 `json:"total"`
	Max       float64 `json:"max"`
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
	// Times is Max over Mean, or 0 if there is nothing to share.
	Times float64 `json:"times_mean"`
}

// SpreadOf measures the amounts that some holders have, none of which is negative.
func SpreadOf[T any](holders []T, amount func(T) float64) (s Spread) {
	for _, h := range holders {
		s.Total, s.Max = s.Total+amount(h), max(s.Max, amount(h))
	}
	if s.Total == 0 {
		return s
	}
	s.Mean = s.Total / float64(len(holders))
	for _, h := range holders {
		s.Deviation += (amount(h) - s.Mean) * (amount(h) - s.Mean)
	}
	s.Deviation, s.Times = math.Sqrt(s.Deviation/float64(len(holders))), s.Max/s.Mean
	return s
}
