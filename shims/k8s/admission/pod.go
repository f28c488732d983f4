package admission

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"go.uber.org/zap"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

// ownLabels mark, in the scheduler's namespace, the pods that must run before the scheduler
// can: Allot's, and YuniKorn's for the way back. Elsewhere they mean nothing, or any user could
// step around the queues with a label.
var ownLabels = map[string]string{"app.kubernetes.io/name": "allot", "app": "yunikorn"}

// podReviewer answers for pods and for workloads with a pod template.
type podReviewer struct {
	options Options
	cluster *cluster
	log     *zap.Logger
}

// review is one request, and what becomes of it.
type review struct {
	options   Options
	settings  *settings.Settings
	requester authenticationv1.UserInfo
	resource  string
	isPod     bool
	namespace *metav1.ObjectMeta
	// class is the PriorityClass of a pod, if it has one.
	class *metav1.ObjectMeta
	// old is nil for a creation.
	old *template
	// pod is the pod or template as it will be stored.
	pod      *template
	warnings []string
}

// Handle must give the same result when it is applied to its own, because the API server calls
// again if a later webhook changes the object.
func (p *podReviewer) Handle(ctx context.Context, request admission.Request) admission.Response {
	target, known := targetOf(request.Resource)
	if !known || request.UserInfo.Username == p.options.ShimUser {
		return admission.Allowed("")
	}
	submitted, err := target.decode(request.Object.Raw)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if submitted == nil { // The API server will say that the template is missing.
		return admission.Allowed("")
	}
	r := &review{
		options: p.options, settings: p.cluster.settings.Load(),
		requester: request.UserInfo, resource: request.Resource.Resource, isPod: target.isPod(),
		pod: submitted.clone(),
	}
	if r.old, err = target.decode(request.OldObject.Raw); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if err := p.lookUp(ctx, r, request.Namespace); err != nil {
		if slices.Contains(exemptNamespaces(p.options), request.Namespace) {
			return admission.Allowed("").WithWarnings(err.Error())
		}
		return admission.Errored(http.StatusServiceUnavailable, err)
	}
	if err := r.decide(); err != nil {
		p.log.Info("Refused", zap.String("resource", r.resource), zap.String("namespace", request.Namespace),
			zap.String("name", request.Name), zap.String("user", r.requester.Username), zap.Error(err))
		return admission.Denied(err.Error()).WithWarnings(r.warnings...)
	}
	return admission.Patched("", target.patch(submitted, r.pod)...).WithWarnings(r.warnings...)
}

func (p *podReviewer) lookUp(ctx context.Context, r *review, namespace string) (err error) {
	if r.namespace, err = p.cluster.namespace(ctx, namespace); err != nil {
		return fmt.Errorf("cannot read namespace %s: %w", namespace, err)
	}
	if r.isPod && r.old == nil {
		if r.class, err = p.cluster.priorityClass(ctx, r.pod.Spec.PriorityClassName); err != nil {
			return fmt.Errorf("cannot read PriorityClass %s: %w", r.pod.Spec.PriorityClassName, err)
		}
	}
	return nil
}

// decide changes r.pod, or returns why the request is refused.
func (r *review) decide() error {
	if r.isPod && r.old != nil {
		return r.checkPodUpdate()
	}
	// The Deployment controller would make ReplicaSets without end if one differed from its Deployment.
	if r.resource == "replicasets" && r.settings.Admission.SystemUsers.Match(r.requester.Username) {
		return nil
	}
	if err := r.checkSchedulerMarks(); err != nil {
		return err
	}
	managed := r.managed()
	if err := r.settleUser(managed); err != nil {
		return err
	}
	if !managed {
		return nil
	}
	r.warnings = append(r.warnings, meta.Warnings(&r.pod.Metadata)...)
	if r.isPod {
		r.handOver()
	}
	return r.checkGang()
}

// managed reports whether the scheduler is to place the pod.
func (r *review) managed() bool {
	_, mirror := r.pod.Metadata.Annotations[corev1.MirrorPodAnnotationKey]
	name := r.pod.Spec.SchedulerName
	switch {
	case !selects(r.settings.Admission.Process, r.namespace, meta.KeyNamespaceEnable):
		return false
	case r.namespace.Name == r.options.Namespace && hasOwnLabel(r.pod):
		return false
	case name == r.options.SchedulerName:
		return true
	case mirror, len(r.pod.Spec.ResourceClaims) > 0:
		return false
	default:
		return !r.settings.Admission.KeepSchedulerName || name == "" || name == corev1.DefaultSchedulerName
	}
}

func hasOwnLabel(pod *template) bool {
	for key, value := range ownLabels {
		if pod.Metadata.Labels[key] == value {
			return true
		}
	}
	return false
}

// handOver gives a new pod to the scheduler.
func (r *review) handOver() {
	r.pod.Spec.SchedulerName = r.options.SchedulerName
	if !selects(r.settings.Admission.Label, r.namespace, meta.KeyNamespaceGenerateID) {
		return
	}
	pod := &r.pod.Metadata
	if meta.StatedApplicationID(pod) == "" {
		metav1.SetMetaDataLabel(pod, meta.KeyApplicationID, meta.GeneratedApplicationID(r.namespace.Name, r.settings.UniqueApplicationIDs))
	}
	// Scripts select pods by the older labels.
	if id := pod.Labels[meta.KeyApplicationID]; id != "" {
		pod.Labels[meta.LabelApplicationID] = id
	}
	if queue := pod.Labels[meta.KeyQueue]; queue != "" {
		pod.Labels[meta.LabelQueue] = queue
	}
	metav1.SetMetaDataAnnotation(pod, meta.KeyAllowPreemption, strconv.FormatBool(meta.AllowPreemption(pod, r.class)))
}

// checkGang refuses a malformed Hard gang, which would never run. A malformed Soft one does run,
// ungrouped, so its author gets a warning.
func (r *review) checkGang() error {
	text := meta.GangTextOf(&r.pod.Metadata)
	if r.settings.DisableGangs || r.old != nil && text == meta.GangTextOf(&r.old.Metadata) {
		return nil
	}
	gang, err := text.Parse()
	r.warnings = append(r.warnings, gang.Warnings...)
	name := meta.TaskGroupName(&r.pod.Metadata)
	switch {
	case err != nil && gang.Hard:
		return fmt.Errorf("this Hard gang could never start: %w", err)
	case err != nil:
		r.warnings = append(r.warnings, "the pods will run without a gang: "+err.Error())
	case name != "" && len(gang.Groups) > 0 && !slices.ContainsFunc(gang.Groups, func(g meta.TaskGroup) bool { return g.Name == name }):
		r.warnings = append(r.warnings, fmt.Sprintf("annotation %s: %.80q is none of the task groups", meta.KeyTaskGroupName, name))
	}
	return nil
}
