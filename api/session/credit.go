package session

import (
	"math"
	"time"
)

const (
	// creditHorizon is how much work the shim may have decided and not begun.
	creditHorizon = 500 * time.Millisecond
	// minCredit is the window of a shim that has been idle.
	minCredit = 64
	// eagerness is how many times over the returns of a shim count if it has run out.
	eagerness = 4
)

// credit keeps the core about half a second ahead of the shim. The window is the
// number of placements that the shim got through in the last half second, and
// more if it ran out. So it grows fast until the shim is the limit, and shrinks when it slows.
type credit struct {
	// out has been granted and has not come back. It is negative after a gang overdraws.
	out int
	// returned has come back since the last grant.
	returned int
	// recent counts returns, with older ones fading over the horizon.
	recent    float64
	lastGrant time.Time
}

func (c *credit) window() int {
	return max(minCredit, int(c.recent))
}

// giveBack records that a placement is no longer on offer.
func (c *credit) giveBack() {
	c.out--
	c.returned++
}

// due says whether a grant would be large enough to be worth a message.
func (c *credit) due() bool {
	return c.out <= c.window()*3/4
}

// grant returns how much to grant now.
func (c *credit) grant(now time.Time) int {
	age := float64(now.Sub(c.lastGrant)) / float64(creditHorizon)
	// The returns are taken to have come evenly since the last grant.
	weight := 1.0
	if age > 0 {
		weight = -math.Expm1(-age) / age
	}
	if c.out <= 0 {
		weight *= eagerness
	}
	c.recent = c.recent*math.Exp(-age) + float64(c.returned)*weight
	c.returned, c.lastGrant = 0, now
	if !c.due() {
		return 0
	}
	amount := c.window() - c.out
	c.out += amount
	return amount
}

func (c *Client) returnCredit() {
	if c.link == nil {
		return
	}
	c.link.credit.giveBack()
	if c.link.credit.due() {
		c.flush()
	}
}
