package session

import (
	"errors"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/wire"
)

// Shape is what alike pods have in common. It is a plain value: equal shapes are ==,
// and one may serve several clients. A client sends it with its first user and
// frees it after its last.
type Shape struct {
	encoded string
}

// NewShape describes pods that need resources and obey constraints, which may be nil.
// It costs more than SetPod, so keep the result where pods are known to be alike.
func NewShape(resources map[string]int64, constraints *allotv1.Constraints) (Shape, error) {
	body, err := encode(&allotv1.Shape{Resources: resources, Constraints: constraints})
	return Shape{encoded: string(body)}, err
}

// maxIdleShapes is how many unused shapes are kept, so that a run of short, alike
// jobs does not make the core work out the same shape over and over.
const maxIdleShapes = 128

var errShapeCount = errors.New("a gang needs exactly one shape for each task group")

type shapes struct {
	known  map[Shape]*internedShape
	idle   []*internedShape
	lastID uint64
}

type internedShape struct {
	Shape
	id    uint64
	users int
	// listed says that the shape is in the idle list, though it may have found a user since.
	listed bool
}

func (c *Client) useShape(shape Shape) *internedShape {
	interned := c.shapes.known[shape]
	if interned == nil {
		c.shapes.lastID++
		interned = &internedShape{Shape: shape, id: c.shapes.lastID}
		c.shapes.known[shape] = interned
		c.sendShape(interned)
	}
	interned.users++
	return interned
}

func (c *Client) releaseShape(shape *internedShape) {
	shape.users--
	if shape.users > 0 || shape.listed {
		return
	}
	shape.listed = true
	c.shapes.idle = append(c.shapes.idle, shape)
	if len(c.shapes.idle) > maxIdleShapes {
		c.freeIdleShapes()
	}
}

func (c *Client) freeIdleShapes() {
	for _, shape := range c.shapes.idle {
		shape.listed = false
		if shape.users == 0 {
			delete(c.shapes.known, shape.Shape)
			c.send(updateRemoveShape, wire.AppendInteger(nil, soleField, shape.id))
		}
	}
	c.shapes.idle = nil
}

func (c *Client) sendShape(shape *internedShape) {
	c.send(updateShape, wire.AppendInteger([]byte(shape.encoded), wire.ShapeID, shape.id))
}
