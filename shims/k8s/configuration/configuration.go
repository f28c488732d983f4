// Package configuration follows the scheduler's ConfigMaps, and chooses what to run on.
//
// That is what they say, unless it cannot be read, the core has refused it, or the queues
// have vanished from it. Then it is the last configuration that the core accepted, which
// the leader saves in a ConfigMap of its own so that it outlives both processes. With
// neither, nothing is scheduled: the built-in queues are open to all, and so no fallback.
package configuration

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

// Options say which ConfigMaps to follow, and who is to know.
type Options struct {
	Namespace, Scheduler, Partition string
	// Apply is called with the settings that come into force. It must not call the Source.
	Apply func(*settings.Settings)
	// Fallback is 1 while the ConfigMaps are unusable.
	Fallback prometheus.Gauge
	Log      *zap.Logger
}

// version is one readable state of the ConfigMaps.
type version struct {
	values   settings.Values
	settings *settings.Settings
	revision string
}

func read(configMaps ...*corev1.ConfigMap) (*version, error) {
	values, err := settings.Merge(configMaps...)
	if err != nil {
		return nil, err
	}
	parsed, err := settings.Parse(values)
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256(fmt.Appendf(nil, "%q", values)) // Maps are printed in the order of their keys.
	return &version{values: values, settings: parsed, revision: fmt.Sprintf("%x", hash[:6])}, nil
}

// Source is the configuration in force. It is safe for concurrent use.
type Source struct {
	options                              Options
	defaultsName, configsName, savedName string
	// usable is closed once there is a configuration in force.
	usable chan struct{}
	// unsaved wakes Save.
	unsaved chan struct{}

	mu                sync.Mutex
	defaults, configs *corev1.ConfigMap
	// current is what the ConfigMaps say. It is nil if they are unreadable, and err says why.
	current *version
	err     error
	// verdict is the core's latest answer to a version that was current.
	verdict *allotv1.ConfigurationResult
	saved   *version
	inForce *version
	// problem is why the current version is not good enough.
	problem string
	term    *term
}

// New returns a source that has yet to be started.
func New(options Options) *Source {
	s := &Source{options: options, savedName: settings.LastGoodName(options.Scheduler), usable: make(chan struct{}), unsaved: make(chan struct{}, 1)}
	s.defaultsName, s.configsName = settings.ConfigMapNames(options.Scheduler)
	if options.Partition != cluster.DefaultPartition {
		s.savedName += "-" + options.Partition
	}
	return s
}

// Start follows the ConfigMaps until ctx ends. It returns once there is a configuration in force.
func (s *Source) Start(ctx context.Context, client kubernetes.Interface) error {
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0,
		informers.WithNamespace(s.options.Namespace), informers.WithTransform(s.trim))
	informer := factory.Core().V1().ConfigMaps().Informer()
	factory.StartWithContext(ctx)
	err := cluster.Follow(ctx, informer, cluster.Handler[*corev1.ConfigMap]{
		Existing: func(all []*corev1.ConfigMap) {
			s.update(func() {
				for _, configMap := range all {
					s.note(configMap.Name, configMap)
				}
			})
		},
		Changed: func(configMap *corev1.ConfigMap) { s.changed(configMap.Name, configMap) },
		Deleted: func(configMap *corev1.ConfigMap) { s.changed(configMap.Name, nil) },
	})
	if err != nil {
		return err
	}
	select {
	case <-s.usable:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (s *Source) follows(name string) bool {
	return name == s.defaultsName || name == s.configsName || name == s.savedName
}

// trim empties the namespace's other ConfigMaps.
func (s *Source) trim(object any) (any, error) {
	if configMap, ok := object.(*corev1.ConfigMap); ok && !s.follows(configMap.Name) {
		*configMap = corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: configMap.Namespace, Name: configMap.Name, ResourceVersion: configMap.ResourceVersion,
		}}
	}
	return object, nil
}

// Settings returns the settings in force. Start must have returned.
func (s *Source) Settings() *settings.Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inForce.settings
}

func (s *Source) changed(name string, configMap *corev1.ConfigMap) {
	if s.follows(name) {
		s.update(func() { s.note(name, configMap) })
	}
}

// note takes in a ConfigMap, which is nil if it has been deleted.
func (s *Source) note(name string, configMap *corev1.ConfigMap) {
	switch {
	case name == s.savedName:
		s.noteSaved(configMap)
	case s.inForce != nil && !s.inForce.settings.HotRefresh && s.problem == "":
		s.options.Log.Warn("Ignoring an edit until a restart, since service.enableConfigHotRefresh is false", zap.String("configMap", name))
	case name == s.defaultsName:
		s.defaults, s.current = configMap, nil
	case name == s.configsName:
		s.configs, s.current = configMap, nil
	}
}

func (s *Source) noteSaved(configMap *corev1.ConfigMap) {
	s.saved = nil
	if configMap == nil {
		return
	}
	var err error
	if s.saved, err = read(configMap); err != nil {
		s.options.Log.Error("The saved configuration is unreadable", zap.Error(err))
	}
}

// update makes a change and acts on what follows from it.
func (s *Source) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.current == nil {
		s.current, s.err = read(s.defaults, s.configs)
	}
	chosen, problem := s.choose()
	if problem != s.problem {
		s.problem = problem
		s.announce()
	}
	if before := s.inForce; chosen != nil && (before == nil || before.revision != chosen.revision) {
		s.inForce = chosen
		s.options.Apply(chosen.settings)
		s.options.Log.Info("Using a configuration", zap.String("revision", chosen.revision))
		for _, warning := range chosen.settings.Warnings {
			s.options.Log.Warn(warning)
		}
		if before == nil {
			close(s.usable)
		}
	}
	s.tellTerm()
}

// choose returns the version to run on, if any, and what is wrong with the current one.
func (s *Source) choose() (chosen *version, problem string) {
	switch {
	case s.err != nil:
		chosen, problem = s.inForce, s.err.Error()
	case s.verdict.GetRevision() == s.current.revision && s.verdict.GetError() != "":
		// Without a saved one the core hears it again, refuses again, and keeps what it has.
		chosen, problem = s.current, "the core refused the queues: "+s.verdict.GetError()
	case s.saved != nil && s.current.settings.LostQueuesOf(s.saved.settings):
		problem = fmt.Sprintf("no ConfigMap has the key %s any more; for the built-in queues, set it to an empty text or delete ConfigMap %s",
			s.current.settings.QueuesKey(), s.savedName)
	default:
		return s.current, ""
	}
	if s.saved != nil {
		chosen = s.saved
	}
	return chosen, problem
}

func (s *Source) announce() {
	if s.problem == "" {
		s.options.Fallback.Set(0)
		return
	}
	s.options.Fallback.Set(1)
	s.options.Log.Error("The configuration is unusable; the last good one stays in force, and without one nothing is scheduled",
		zap.String("problem", s.problem))
}
