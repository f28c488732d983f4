package memo

import (
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	keyField = "key"
	keyBytes = 32
)

// SecretName is the name of the Secret that holds a scheduler's signing key.
func SecretName(scheduler string) string { return scheduler + "-memo-key" }

// LoadKey returns the key in a Secret. If there is no such Secret it makes up a key, and
// saves it unless readOnly is set.
func LoadKey(ctx context.Context, secrets corev1client.SecretInterface, name string, readOnly bool) ([]byte, error) {
	secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		key := make([]byte, keyBytes)
		_, _ = rand.Read(key) // It never fails.
		if readOnly {
			return key, nil
		}
		secret, err = secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Immutable:  new(true),
			Data:       map[string][]byte{keyField: key},
		}, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) { // Another replica was first.
			secret, err = secrets.Get(ctx, name, metav1.GetOptions{})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("loading the signing key from Secret %s: %w", name, err)
	}
	key := secret.Data[keyField]
	if len(key) < keyBytes {
		return nil, fmt.Errorf("the field %q of Secret %s has %d bytes and needs %d; delete the Secret to have a key made",
			keyField, name, len(key), keyBytes)
	}
	return key, nil
}
