package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

// configMapReviewer answers for the scheduler's two ConfigMaps.
type configMapReviewer struct {
	options Options
	client  kubernetes.Interface
	// turn is held during a review. A small compressed key can take much memory to check, and
	// pods are refused while the webhook is out of it.
	turn *semaphore.Weighted
}

// Handle refuses an edit that brings a new problem. One that was there already is only warned
// of, or two bad ConfigMaps could each block the repair of the other.
func (c *configMapReviewer) Handle(ctx context.Context, request admission.Request) admission.Response {
	defaults, configs := settings.ConfigMapNames(c.options.SchedulerName)
	names := []string{defaults, configs}
	edited := slices.Index(names, request.Name)
	if edited < 0 || request.Namespace != c.options.Namespace {
		return admission.Allowed("")
	}
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return admission.Errored(http.StatusServiceUnavailable, err)
	}
	defer c.turn.Release(1)
	var submitted corev1.ConfigMap
	if err := json.Unmarshal(request.Object.Raw, &submitted); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	// A cache would not do: one manifest may hold both ConfigMaps.
	stored := make([]*corev1.ConfigMap, len(names))
	for i, name := range names {
		configMap, err := c.client.CoreV1().ConfigMaps(request.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			stored[i] = configMap
		} else if !apierrors.IsNotFound(err) {
			return admission.Errored(http.StatusServiceUnavailable, fmt.Errorf("cannot read ConfigMap %s: %w", name, err))
		}
	}
	proposed := slices.Clone(stored)
	proposed[edited] = &submitted

	warnings, problems := c.check(proposed)
	if len(problems) == 0 {
		if next := settings.Salvage(proposed...); next.LostQueuesOf(settings.Salvage(stored...)) {
			warnings = append(warnings, "no ConfigMap has the key "+next.QueuesKey()+" any more, so the last good configuration stays in force; for the built-in queues, leave the key empty")
		}
		return admission.Allowed("").WithWarnings(warnings...)
	}
	if _, known := c.check(stored); !sets.New(known...).HasAll(problems...) {
		return admission.Denied(strings.Join(problems, "\n"))
	}
	for _, problem := range problems {
		warnings = append(warnings, "the configuration is still unusable: "+problem)
	}
	return admission.Allowed("").WithWarnings(warnings...)
}

func (c *configMapReviewer) check(configMaps []*corev1.ConfigMap) (warnings, problems []string) {
	parsed, err := settings.Load(configMaps...)
	if err != nil {
		problems = lines("", err)
		parsed = settings.Salvage(configMaps...)
	}
	queueWarnings, err := c.options.Validate(parsed.Queues)
	if err != nil {
		problems = append(problems, lines(parsed.QueuesKey()+": ", err)...)
	}
	warnings = parsed.Warnings
	for _, warning := range queueWarnings {
		warnings = append(warnings, parsed.QueuesKey()+": "+warning)
	}
	return warnings, problems
}

func lines(prefix string, err error) (lines []string) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		lines = append(lines, prefix+line)
	}
	return lines
}
