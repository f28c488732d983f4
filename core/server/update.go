package server

import (
	"errors"
	"fmt"
	"strconv"

	"go.uber.org/zap"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/internal/wire"
)

// kind is the number of a field of Update.
type kind protowire.Number

var (
	updateFields = (*allotv1.Update)(nil).ProtoReflect().Descriptor().Fields()

	kindPod           = kindNamed("pod")
	kindRemovePod     = kindNamed("remove_pod")
	kindApplication   = kindNamed("application")
	kindConfiguration = kindNamed("configuration")
)

func kindNamed(name protoreflect.Name) kind { return kind(updateFields.ByName(name).Number()) }

// String returns the name of the field, or its number if this core does not know it.
func (k kind) String() string {
	if field := updateFields.ByNumber(protowire.Number(k)); field != nil {
		return string(field.Name())
	}
	return strconv.Itoa(int(k))
}

// action is what the partition does for an update with an id.
type action = func(l *loop, id string) error

// takeUpdate adds the step for an encoded Update. If it is wrong in form, that step only fails.
func (r *receiver) takeUpdate(encoded []byte) {
	var f wire.Field
	rest, ok := f.Cut(encoded)
	if !ok || f.Type != protowire.BytesType {
		f = wire.Field{}
	}
	body, next := f.Text, step{kind: kind(f.Number)}
	var err error
	switch {
	case len(encoded) > MaxUpdateBytes && next.kind != kindConfiguration:
		next.id, err = idOf(body), fmt.Errorf("the update has %d bytes, and the limit is %d", len(encoded), MaxUpdateBytes)
	case next.kind == kindPod && len(rest) == 0:
		next.id, err = r.takePod(body)
	case next.kind == kindRemovePod && len(rest) == 0:
		if err = proto.Unmarshal(body, &r.removal); err != nil {
			next.id = idOf(body)
		} else {
			next.id, next.do = r.removal.Key, removePod
		}
	default:
		var update allotv1.Update
		if err = proto.Unmarshal(encoded, &update); err != nil {
			next.id = idOf(body)
		} else if update.GetHeartbeat() != nil {
			return // It has been heard, which is all that it is for.
		} else {
			next.id, next.do, err = r.translate(&update)
		}
	}
	if err != nil {
		next.do = failWith(err)
	}
	r.next.steps = append(r.next.steps, next)
	r.next.bytes = min(inputBytes, r.next.bytes+int64(max(stepBytes, len(encoded))))
}

// idOf finds the key or name in an update that cannot be decoded. It is field 1 of each.
func idOf(body []byte) string {
	var f wire.Field
	for ok := true; ok; {
		if body, ok = f.Cut(body); ok && f.Holds(1) {
			return clip(string(f.Text))
		}
	}
	return ""
}

func failWith(err error) action { return func(*loop, string) error { return err } }

// always is an action that cannot fail.
func always(do func(l *loop)) action {
	return func(l *loop, _ string) error {
		do(l)
		return nil
	}
}

func (r *receiver) takePod(body []byte) (id string, err error) {
	var pod engine.Pod
	if err := r.pods.decode(body, &pod); err != nil {
		return idOf(body), err
	}
	r.next.pods = append(r.next.pods, pod)
	return pod.Key, nil
}

// translate turns an update into its id and its action.
func (r *receiver) translate(update *allotv1.Update) (id string, do action, err error) {
	switch u := update.Kind.(type) {
	case *allotv1.Update_Pod:
		body, _ := proto.Marshal(u.Pod) // It has just been decoded.
		id, err = r.takePod(body)
		return id, nil, err
	case *allotv1.Update_RemovePod:
		return u.RemovePod.Key, removePod, nil
	case *allotv1.Update_Application:
		app, err := r.application(u.Application)
		return app.ID, func(l *loop, _ string) error { return l.groups.declare(app) }, err
	case *allotv1.Update_RemoveApplication:
		return u.RemoveApplication.Id, removeApplication, nil
	case *allotv1.Update_Shape:
		shape, err := shapeFrom(u.Shape)
		return strconv.FormatUint(u.Shape.Id, 10), func(l *loop, _ string) error { return l.engine.DefineShape(shape) }, err
	case *allotv1.Update_RemoveShape:
		return "", always(func(l *loop) { l.engine.RemoveShape(engine.ShapeID(u.RemoveShape.Id)) }), nil
	case *allotv1.Update_Node:
		node, err := nodeFrom(u.Node)
		return node.Name, func(l *loop, _ string) error { return l.engine.UpdateNode(node) }, err
	case *allotv1.Update_RemoveNode:
		return "", always(func(l *loop) { l.engine.RemoveNode(u.RemoveNode.Name) }), nil
	case *allotv1.Update_Refusal:
		refusal := refusalFrom(u.Refusal)
		r.noisy.Info("The shim refused a placement", zap.String("pod", clip(refusal.Pod)), zap.String("reason", refusal.Reason))
		return "", always(func(l *loop) { l.engine.Refuse(refusal) }), nil
	case *allotv1.Update_Credit:
		return "", always(func(l *loop) { l.engine.Grant(int(u.Credit.Placements)) }), r.features.require(allotv1.Feature_FEATURE_CREDIT)
	case *allotv1.Update_Synced:
		return "", always((*loop).markSynced), nil
	case *allotv1.Update_Configuration:
		return "", r.configure(u.Configuration), nil
	case *allotv1.Update_DisruptionBudget:
		budget := u.DisruptionBudget
		return budget.Name, always(func(l *loop) { l.engine.UpdateBudget(budget.Name, int(budget.DisruptionsAllowed)) }), checkNames(name{"name", budget.Name})
	case *allotv1.Update_RemoveDisruptionBudget:
		return "", always(func(l *loop) { l.engine.RemoveBudget(u.RemoveDisruptionBudget.Name) }), nil
	case *allotv1.Update_Hello:
		return u.Hello.ShimId, nil, errors.New("a session has only one Hello")
	}
	return "", nil, errors.New("the update is empty, or of a kind that this core does not know")
}

func (r *receiver) configure(message *allotv1.Configuration) action {
	proposal := r.propose(message)
	return always(func(l *loop) { l.output.answer(l.consider(proposal)) })
}

func (r *receiver) application(message *allotv1.Application) (engine.Application, error) {
	app, err := applicationFrom(message)
	if err == nil && message.Gang != nil {
		err = r.features.require(allotv1.Feature_FEATURE_GANGS)
	}
	if err != nil || len(message.Memo) == 0 {
		return app, err
	}
	// To reject the application would leave its running pods uncounted.
	if app.Memo, err = decodeMemo(message.Memo); err != nil {
		r.noisy.Warn("Ignoring a memo that cannot be read", zap.String("application", app.ID), zap.Error(err))
	}
	return app, nil
}

func removePod(l *loop, key string) error {
	l.engine.RemovePod(key)
	return nil
}

func removeApplication(l *loop, id string) error {
	l.groups.forget(id)
	l.engine.RemoveApplication(id)
	return nil
}
