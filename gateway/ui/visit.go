package ui

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

// patience is how long a page waits for the core.
const patience = 8 * time.Second

// visit is one request for a page. Its exported parts are for the templates.
type visit struct {
	ctx    context.Context
	client allotv1.QueryServiceClient
	query  url.Values
	// path is the page's address relative to Base.
	path string
	// up leads from the requested address to the gateway's root.
	up string
	// reached says that the core has listed its sessions.
	reached bool

	Title, Section string
	Partition      string
	Sessions       []*allotv1.SessionInfo
	// Session is nil if the core does not know the partition.
	Session *allotv1.SessionInfo
}

func newVisit(client allotv1.QueryServiceClient, r *http.Request, p page) (*visit, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	v := &visit{
		ctx: ctx, client: client, query: r.URL.Query(), path: p.name,
		up:    "./" + strings.Repeat("../", max(0, strings.Count(r.URL.EscapedPath(), "/")-1)),
		Title: p.section, Section: p.section, Partition: validText(r.PathValue("partition")),
	}
	if p.name == "overview" {
		v.path = "./"
	}
	return v, cancel
}

// validText is what protobuf demands of a string.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func (v *visit) findPartition() error {
	response, err := v.client.ListSessions(v.ctx, &allotv1.ListSessionsRequest{})
	v.Sessions, v.reached = response.GetSessions(), err == nil
	v.Partition = cmp.Or(v.Partition, present.DefaultPartition(v.Sessions))
	v.Session = present.Session(v.Sessions, v.Partition)
	return err
}

// partitionInfo reads the partition's totals. It fails for a partition that has not synced.
func (v *visit) partitionInfo() (*allotv1.PartitionInfo, error) {
	response, err := v.client.ListPartitions(v.ctx, &allotv1.ListPartitionsRequest{Partition: v.Partition})
	if err != nil {
		return nil, err
	}
	if !v.Session.GetSynced() || len(response.GetPartitions()) == 0 {
		return nil, errNotSynced
	}
	return response.GetPartitions()[0], nil
}

// capacity is the sum of the partition's nodes.
func (v *visit) capacity() (map[string]int64, error) {
	p, err := v.partitionInfo()
	return p.GetCapacity().GetCapacity(), err
}

// Param returns a parameter of the address.
func (v *visit) Param(key string) string { return validText(v.query.Get(key)) }

// typed returns a parameter that a person may have typed or pasted.
func (v *visit) typed(key string) string { return strings.TrimSpace(v.Param(key)) }

// Base is the partition's address, relative to the requested one.
func (v *visit) Base() string { return v.up + "ui/" + url.PathEscape(v.Partition) + "/" }

// With is this page's address with parameters changed, given as keys and values. An
// empty value removes one. The list goes back to its start unless "page" is among them.
func (v *visit) With(pairs ...string) string {
	query := maps.Clone(v.query)
	query.Del("page")
	for i := 0; i < len(pairs); i += 2 {
		if query.Del(pairs[i]); pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return v.address(query)
}

func (v *visit) address(query url.Values) string {
	if len(query) == 0 {
		return v.path
	}
	return v.path + "?" + query.Encode()
}

// Link is an entry of a menu.
type Link struct {
	Text, Address string
	Current       bool
}

// Menu lists the sections.
func (v *visit) Menu() []Link {
	links := []Link{{"Overview", "./", v.Section == "Overview"}}
	for _, section := range []string{"Queues", "Applications", "Nodes", "Users", "Events", "Configuration", "Health"} {
		links = append(links, Link{section, strings.ToLower(section), section == v.Section})
	}
	return links
}

// In is the address of this section in another partition.
func (v *visit) In(partition string) string {
	address := "../" + url.PathEscape(partition) + "/"
	if v.Section == "Overview" {
		return address
	}
	return address + strings.ToLower(v.Section)
}

// Tabs links to this page with a parameter set to each of some values, given as values and their texts.
func (v *visit) Tabs(key string, pairs ...string) []Link {
	var links []Link
	for i := 0; i < len(pairs); i += 2 {
		links = append(links, Link{pairs[i+1], v.With(key, pairs[i]), v.Param(key) == pairs[i]})
	}
	return links
}

// window is the part of a list that a page shows.
type window struct {
	number, size uint32
}

// window reads the parameter "page", of which the first is 1.
func (v *visit) window(size uint32) window {
	const bits = 20 // So that the offset cannot overflow.
	number, _ := strconv.ParseUint(v.Param("page"), 10, bits)
	return window{uint32(max(1, number)), size}
}

func (w window) offset() uint32 { return (w.number - 1) * w.size }

// cut returns the window's part of a whole list.
func cut[T any](all []T, w window) []T {
	rest := all[min(len(all), int(w.offset())):]
	return rest[:min(len(rest), int(w.size))]
}

// Pager says which part of a list is shown. An address is empty where there is no such page.
type Pager struct {
	From, To, Total             int64
	First, Previous, Next, Last string
}

func (v *visit) pager(w window, total int64) Pager {
	number, size := int64(w.number), int64(w.size)
	p := Pager{From: int64(w.offset()) + 1, To: min(total, number*size), Total: total}
	last := max(1, (total+size-1)/size)
	at := func(number int64) string { return v.With("page", strconv.FormatInt(number, 10)) }
	if number > 1 {
		p.First, p.Previous = v.With(), at(min(number-1, last))
	}
	if number < last {
		p.Next, p.Last = at(number+1), at(last)
	}
	return p
}
