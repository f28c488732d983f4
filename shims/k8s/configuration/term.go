package configuration

import (
	"context"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/events"
)

const saveRetryPeriod = 2 * time.Second

// term is where the configuration goes while this replica leads.
type term struct {
	configure func(*allotv1.Configuration) error
	post      func(events.Event)
}

// Lead passes the configuration to the core, now and on each change, and posts an event
// about an unusable one. It does so until stop is called.
func (s *Source) Lead(configure func(*allotv1.Configuration) error, post func(events.Event)) (stop func()) {
	s.update(func() {
		s.term, s.verdict = &term{configure: configure, post: post}, nil
	})
	return func() { s.update(func() { s.term = nil }) }
}

// Judge takes the core's answer to a configuration.
func (s *Source) Judge(result *allotv1.ConfigurationResult) {
	for _, warning := range result.GetWarnings() {
		s.options.Log.Warn(warning, zap.String("revision", result.GetRevision()))
	}
	s.update(func() {
		if s.current != nil && s.current.revision == result.GetRevision() {
			s.verdict = result
		}
	})
}

func (s *Source) tellTerm() {
	if s.term == nil {
		return
	}
	configuration := &allotv1.Configuration{QueuesYaml: s.inForce.settings.Queues, Settings: s.inForce.settings.Core, Revision: s.inForce.revision}
	if s.current == nil || s.current.revision != s.inForce.revision {
		configuration.FallbackReason = s.problem
	}
	if err := s.term.configure(configuration); err != nil {
		s.options.Log.Error("Cannot send the configuration", zap.Error(err))
	}
	if s.problem != "" {
		s.term.post(events.Event{About: s.subject(), Warning: true, Reason: "ConfigurationUnusable", Message: s.problem, Topic: s.problem})
	}
	if s.toSave() != nil {
		select {
		case s.unsaved <- struct{}{}:
		default:
		}
	}
}

// subject is the ConfigMap that an administrator is most likely to look at.
func (s *Source) subject() events.Object {
	subject := events.Object{Kind: "ConfigMap", Namespace: s.options.Namespace, Name: s.configsName}
	for _, configMap := range []*corev1.ConfigMap{s.defaults, s.configs} {
		if configMap != nil {
			subject.Name, subject.UID = configMap.Name, configMap.UID
		}
	}
	return subject
}

// toSave returns the current version if the core has accepted it and it is not the saved one.
// One without queues is never saved, so that it cannot stand in for queues that are refused.
func (s *Source) toSave() *version {
	if s.problem != "" || s.verdict.GetRevision() != s.current.revision || s.verdict.GetOverruled() || !s.current.settings.HasQueues {
		return nil
	}
	if s.saved != nil && s.saved.revision == s.current.revision {
		return nil
	}
	return s.current
}

// Save writes each configuration that the core accepts, until ctx ends.
func (s *Source) Save(ctx context.Context, save func(context.Context, *corev1.ConfigMap) error) {
	var retry <-chan time.Time
	for {
		select {
		case <-s.unsaved:
		case <-retry:
		case <-ctx.Done():
			return
		}
		s.mu.Lock()
		accepted := s.toSave()
		s.mu.Unlock()
		if accepted == nil {
			continue
		}
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.options.Namespace, Name: s.savedName}}
		configMap.Data, configMap.BinaryData = accepted.values.ConfigMapData()
		if err := save(ctx, configMap); err != nil {
			s.options.Log.Warn("Cannot save the configuration; trying again", zap.Error(err))
			retry = time.After(saveRetryPeriod)
			continue
		}
		s.update(func() { s.saved = accepted })
	}
}
