package constraint

import (
	"fmt"

	"github.com/allot-scheduler/allot/core/node"
)

// claimCount is how many pods claim a name, and how many of them exclusively.
type claimCount struct{ all, exclusive int32 }

func (n claimCount) conflictsWith(claim Claim) bool {
	return n.exclusive > 0 || claim.Exclusive && n.all > 0
}

func (c *Cluster) countClaim(claim Claim, h *Host, delta int32) {
	if h.claims == nil {
		h.claims, h.poolClaims, h.pooled = map[string]claimCount{}, map[label]int32{}, map[string]int32{}
	}
	if claim.ClusterWide {
		countIn(c.claims, claim, delta)
	}
	countIn(h.claims, claim, delta)
	if claim.Pool == "" {
		return
	}
	if now := adjust(h.poolClaims, label{claim.Pool, claim.Name}, delta); now == 0 {
		adjust(h.pooled, claim.Pool, -1)
	} else if now == delta {
		adjust(h.pooled, claim.Pool, 1)
	}
}

func countIn(claims map[string]claimCount, claim Claim, delta int32) {
	n := claims[claim.Name]
	if n.all += delta; claim.Exclusive {
		n.exclusive += delta
	}
	if n.all == 0 {
		delete(claims, claim.Name)
	} else {
		claims[claim.Name] = n
	}
}

func (c *Cluster) takenEverywhere(claim Claim) bool {
	return claim.ClusterWide && c.claims[claim.Name].conflictsWith(claim)
}

// claimTest is a list of claims as a test for the index. It may be remembered, since
// only a change on a node alters the answer there while no cluster-wide claim is taken.
type claimTest struct {
	cluster *Cluster
	key     string
	claims  []Claim
	memory  node.Memory
}

func (c *Cluster) acquireClaimTest(claims []Claim) *claimTest {
	key := fmt.Sprintf("%#v", claims)
	return c.claimTests.acquire(key, func() *claimTest { return &claimTest{cluster: c, key: key, claims: claims} })
}

func (t *claimTest) Passes(n *node.Node) bool {
	return t.cluster.checkClaims(t.claims, t.cluster.host(n)) == Met
}

func (t *claimTest) Memory() *node.Memory { return &t.memory }

func (c *Cluster) checkClaims(claims []Claim, h *Host) Cause {
	for i, claim := range claims {
		if h.claims[claim.Name].conflictsWith(claim) || c.takenEverywhere(claim) {
			return ClaimTaken
		}
		limit, limited := h.ClaimLimits[claim.Pool]
		if limited && h.wouldAdd(claim) && h.pooled[claim.Pool]+h.newNames(claims[i:], claim.Pool) > limit {
			return ClaimLimit
		}
	}
	return Met
}

func (h *Host) wouldAdd(claim Claim) bool {
	return claim.Pool != "" && h.poolClaims[label{claim.Pool, claim.Name}] == 0
}

// newNames counts the claims, which have distinct names, that would add to a pool.
func (h *Host) newNames(claims []Claim, pool string) int32 {
	var n int32
	for _, claim := range claims {
		if claim.Pool == pool && h.wouldAdd(claim) {
			n++
		}
	}
	return n
}

// distinct merges claims that differ only in whether they are exclusive.
func distinct(claims []Claim) []Claim {
	var merged []Claim
	at := map[Claim]int{}
	for _, claim := range claims {
		key := claim
		key.Exclusive = false
		if i, ok := at[key]; ok {
			merged[i].Exclusive = merged[i].Exclusive || claim.Exclusive
			continue
		}
		at[key] = len(merged)
		merged = append(merged, claim)
	}
	return merged
}
