package session

import (
	"bytes"

	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/wire"
)

// Application is a declared application, for its pods to refer to. The client
// forgets an application that the core reports as ended, but the handle stays good:
// a pod that comes with it later declares the application again, as a new run.
type Application struct {
	id string
	// body is the application as the shim last declared it.
	body   []byte
	shapes []*internedShape
	// memo is the latest from a core. It overrides the one in body.
	memo  *allotv1.Memo
	pods  int
	ended bool
}

// SetApplication declares an application or replaces its description. If it has a
// gang, groups holds the shape of each task group, and the client fills in their ShapeId.
//
// Set app.Memo to restore what an earlier run of the shim kept. The client itself
// keeps the memos that it receives, and they take precedence.
func (c *Client) SetApplication(app *allotv1.Application, groups ...Shape) (*Application, error) {
	if len(groups) != len(app.GetGang().GetTaskGroups()) {
		return nil, errShapeCount
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.setApplication(app, groups)
}

func (c *Client) setApplication(app *allotv1.Application, groups []Shape) (*Application, error) {
	shapes := make([]*internedShape, len(groups))
	for i, shape := range groups {
		shapes[i] = c.useShape(shape)
		app.Gang.TaskGroups[i].ShapeId = shapes[i].id
	}
	body, err := encode(app)
	if err != nil {
		c.releaseShapes(shapes)
		return nil, err
	}
	slot, isNew := c.applications.put(app.Id)
	if isNew {
		*slot = &Application{id: app.Id}
	}
	known := *slot
	if isNew || !bytes.Equal(known.body, body) {
		known.body = body
		c.sendApplication(known)
	}
	c.releaseShapes(known.shapes)
	known.shapes = shapes
	return known, nil
}

// RemoveApplication ends an application at once, with any pods that it still has.
// One that is left without pods ends by itself after a while.
func (c *Client) RemoveApplication(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	app := c.application(id)
	if app == nil {
		return
	}
	for p := range c.pods.all {
		if app.pods == 0 {
			break
		}
		if p.app == app {
			c.forgetPod(c.pods.remove(p.Key))
		}
	}
	c.removeApplication(app)
}

func (c *Client) application(id string) *Application {
	if slot := c.applications.get(id); slot != nil {
		return *slot
	}
	return nil
}

func (c *Client) removeApplication(app *Application) {
	c.applications.remove(app.id)
	c.sendRemoval(updateRemoveApplication, app.id)
	c.releaseShapes(app.shapes)
	app.ended = true
}

// current returns the live application that a handle stands for, which it declares again if it has ended.
func (c *Client) current(app *Application) (*Application, error) {
	if app == nil || !app.ended {
		return app, nil
	}
	if successor := c.application(app.id); successor != nil {
		return successor, nil
	}
	return c.beginRun(app)
}

// beginRun declares an application as it was last described, but without its memo.
func (c *Client) beginRun(app *Application) (*Application, error) {
	app.memo = nil
	description := &allotv1.Application{}
	if err := proto.Unmarshal(app.body, description); err != nil {
		return nil, err
	}
	description.Memo = nil
	groups := make([]Shape, len(app.shapes))
	for i, shape := range app.shapes {
		groups[i] = shape.Shape
	}
	return c.setApplication(description, groups)
}

func (c *Client) releaseShapes(shapes []*internedShape) {
	for _, shape := range shapes {
		c.releaseShape(shape)
	}
}

func (c *Client) sendApplication(app *Application) {
	more := c.scratch[:0]
	if app.memo != nil {
		more = wire.AppendText(more, wire.ApplicationMemo, app.memo.Data)
	}
	c.sendWith(updateApplication, app.body, more)
}
