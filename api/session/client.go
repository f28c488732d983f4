package session

import (
	"bytes"
	"sync"

	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
)

// Options say which cores a client talks to, and as whom.
type Options struct {
	// Cores are the addresses of the core's replicas. The client stays with one until it fails.
	Cores []string
	// Transport says how to reach them. Its zero value suits loopback.
	Transport transport.DialOptions

	// ShimID, Partition, ClusterID and BuildInformation go into each Hello.
	ShimID           string
	Partition        string
	ClusterID        string
	BuildInformation map[string]string

	// Log may be nil.
	Log *zap.Logger
}

// Client is one shim's side of one partition.
type Client struct {
	options Options
	handler Handler

	mu            sync.Mutex
	configuration []byte
	nodes         table[[]byte]
	budgets       table[[]byte]
	applications  table[*Application]
	pods          table[pod]
	shapes        shapes
	// link is the open session, or nil.
	link *link
	// batches counts the calls of Batch that are under way.
	batches int
	// finishing says that the session is to close once all has been sent.
	finishing bool
	// scratch is room to encode a few fields in.
	scratch [512]byte
}

// New returns a client that knows of nothing yet and is not connected.
func New(options Options, handler Handler) *Client {
	if options.Log == nil {
		options.Log = zap.NewNop()
	}
	return &Client{options: options, handler: handler, shapes: shapes{known: map[Shape]*internedShape{}}}
}

// Configure replaces the queues and settings. Without it the core uses its default.
func (c *Client) Configure(configuration *allotv1.Configuration) error {
	body, err := encode(configuration)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.configuration == nil || !bytes.Equal(c.configuration, body) {
		c.configuration = body
		c.send(updateConfiguration, body)
	}
	return nil
}

// SetNode adds a node or replaces its description.
func (c *Client) SetNode(node *allotv1.Node) error {
	return c.set(&c.nodes, updateNode, node)
}

// RemoveNode takes a node away. Its pods stay until each is removed or refused.
func (c *Client) RemoveNode(name string) {
	c.remove(&c.nodes, updateRemoveNode, name)
}

// SetBudget adds or changes a disruption budget.
func (c *Client) SetBudget(budget *allotv1.DisruptionBudget) error {
	return c.set(&c.budgets, updateBudget, budget)
}

// RemoveBudget lifts a disruption budget.
func (c *Client) RemoveBudget(name string) {
	c.remove(&c.budgets, updateRemoveBudget, name)
}

func (c *Client) set(objects *table[[]byte], kind updateKind, object namedMessage) error {
	body, err := encode(object)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, isNew := objects.put(object.GetName()); isNew || !bytes.Equal(*known, body) {
		*known = body
		c.send(kind, body)
	}
	return nil
}

func (c *Client) remove(objects *table[[]byte], kind updateKind, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if objects.remove(name) != nil {
		c.sendRemoval(kind, name)
	}
}

// sendSnapshot queues everything that the shim has declared, in the order in which it did.
func (c *Client) sendSnapshot() {
	for node := range c.nodes.all {
		c.send(updateNode, *node)
	}
	for budget := range c.budgets.all {
		c.send(updateBudget, *budget)
	}
	c.freeIdleShapes()
	for _, shape := range c.shapes.known {
		c.sendShape(shape)
	}
	for app := range c.applications.all {
		c.sendApplication(*app)
	}
	for p := range c.pods.all {
		c.restorePod(p)
	}
	c.send(updateSynced, nil)
}
