package admission

import (
	"context"
	"crypto/tls"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	// repairInterval is how soon a Secret or a webhook configuration that someone else changed is put right.
	repairInterval = 10 * time.Second
	requestTimeout = 30 * time.Second
)

// registrar keeps the Secret and the webhook configurations current. All replicas write the same
// thing, so they need not take turns.
type registrar struct {
	client  kubernetes.Interface
	options Options
	target  endpoint
	cluster *cluster
	log     *zap.Logger

	certificate atomic.Pointer[tls.Certificate]
	// managed is the scope that was last registered, in CEL.
	managed string
}

// run calls registered each time that the API server has the current configurations.
func (r *registrar) run(ctx context.Context, registered func()) {
	repair := time.NewTicker(repairInterval)
	defer repair.Stop()
	for r.retry(ctx, r.register) {
		registered()
		// Most changes to namespaces leave the scope as it is.
		for due := false; !due; {
			select {
			case <-r.cluster.changed:
				due = r.cluster.scope().cel() != r.managed
			case <-repair.C:
				due = true
			case <-ctx.Done():
				return
			}
		}
	}
}

// retry repeats a step until it succeeds, and returns false if ctx ends first.
func (r *registrar) retry(ctx context.Context, step func(context.Context) error) bool {
	const firstPause, quietBelow = 10 * time.Millisecond, 200 * time.Millisecond
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, repairInterval) {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err := step(attempt)
		cancel()
		if err == nil {
			return true
		}
		if pause >= quietBelow && ctx.Err() == nil { // Replicas that start together collide once or twice.
			r.log.Warn("Cannot register the webhook yet", zap.Error(err))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return false
}

func (r *registrar) loadCertificates(ctx context.Context) error {
	var all certificates
	err := upsert(ctx, r.client.CoreV1().Secrets(r.options.Namespace), r.options.Name, func(secret *corev1.Secret) (changed bool, err error) {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		all, changed, err = renew(secret.Data, r.target.host(), time.Now())
		return changed, err
	})
	if err != nil {
		return fmt.Errorf("certificates in Secret %s: %w", r.options.Name, err)
	}
	r.certificate.Store(all.serving(time.Now()))
	r.target.trust = all.bundle()
	return nil
}

func (r *registrar) register(ctx context.Context) error {
	if err := r.loadCertificates(ctx); err != nil {
		return err
	}
	r.managed = r.cluster.scope().cel()
	api := r.client.AdmissionregistrationV1()
	err := upsert(ctx, api.MutatingWebhookConfigurations(), r.options.Name, func(c *registrationv1.MutatingWebhookConfiguration) (bool, error) {
		return replaceHooks(&c.Webhooks, podHooks(r.options, r.target, r.managed)), nil
	})
	if err != nil {
		return err
	}
	return upsert(ctx, api.ValidatingWebhookConfigurations(), r.options.Name, func(c *registrationv1.ValidatingWebhookConfiguration) (bool, error) {
		return replaceHooks(&c.Webhooks, configMapHooks(r.options, r.target)), nil
	})
}

// replaceHooks leaves stored hooks alone if they only add to the wanted ones, as the API server's
// defaults and some providers' namespace exclusions do.
func replaceHooks[H any](stored *[]H, wanted []H) (changed bool) {
	if len(*stored) == len(wanted) && equality.Semantic.DeepDerivative(wanted, *stored) {
		return false
	}
	*stored = wanted
	return true
}

// store is the part of a typed client that upsert needs.
type store[P any] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (P, error)
	Create(ctx context.Context, object P, options metav1.CreateOptions) (P, error)
	Update(ctx context.Context, object P, options metav1.UpdateOptions) (P, error)
}

// upsert edits an object, or creates it. The Helm chart creates ours empty and grants no right
// to create them, so that a replica that outlives an uninstall cannot bring them back.
func upsert[T any, P interface {
	*T
	metav1.Object
}](ctx context.Context, objects store[P], name string, edit func(P) (changed bool, err error)) error {
	object, err := objects.Get(ctx, name, metav1.GetOptions{})
	absent := apierrors.IsNotFound(err)
	if absent {
		object = new(T)
		object.SetName(name)
	} else if err != nil {
		return err
	}
	changed, err := edit(object)
	switch {
	case err != nil:
	case absent:
		_, err = objects.Create(ctx, object, metav1.CreateOptions{})
	case changed:
		_, err = objects.Update(ctx, object, metav1.UpdateOptions{})
	}
	return err
}
