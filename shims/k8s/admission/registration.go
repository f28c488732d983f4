package admission

import (
	"maps"
	"net/url"
	"slices"
	"strconv"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

// Each target has two hooks that call the same reviewer, and a request matches at most one. They
// differ in what the API server does when no replica answers:
//
//   - "required" refuses the request. It takes those of the managed namespaces, and those that
//     touch a guarded annotation anywhere else.
//   - "optional" lets it through after a short wait. It takes the rest, and all of the exempt
//     namespaces. It exists because the configuration may lag: a namespace that opts in must be
//     served from its first pod on.
//
// Neither takes an update that leaves alone what the reviewer reads, so that scaling, labelling
// and deleting go on without the webhook.
const (
	hookDomain             = ".admission.allot.dev"
	requiredTimeoutSeconds = 10
	optionalTimeoutSeconds = 2
)

// exemptNamespaces hold what the webhook needs in order to start.
func exemptNamespaces(options Options) []string {
	return []string{metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease, options.Namespace}
}

// endpoint is how the API server reaches the webhook: by url if there is one, or else by service.
type endpoint struct {
	url                *url.URL
	namespace, service string
	port               int32
	// trust holds the issuers of the certificates, in PEM.
	trust []byte
}

func (e endpoint) host() string {
	if e.url != nil {
		return e.url.Hostname()
	}
	return e.service + "." + e.namespace + ".svc"
}

func (e endpoint) clientConfig(path string) registrationv1.WebhookClientConfig {
	if e.url != nil {
		return registrationv1.WebhookClientConfig{CABundle: e.trust, URL: new(e.url.JoinPath(path).String())}
	}
	return registrationv1.WebhookClientConfig{CABundle: e.trust, Service: &registrationv1.ServiceReference{
		Namespace: e.namespace, Name: e.service, Port: &e.port, Path: &path,
	}}
}

// podHooks takes the condition that selects the managed namespaces.
func podHooks(options Options, to endpoint, managed string) (hooks []registrationv1.MutatingWebhook) {
	for _, t := range targets {
		hook := func(kind, condition string, policy registrationv1.FailurePolicyType, timeout int32) registrationv1.MutatingWebhook {
			return registrationv1.MutatingWebhook{
				Name:         kind + "-" + t.name + hookDomain,
				ClientConfig: to.clientConfig(podsPath),
				Rules:        rules(t.resources),
				MatchConditions: []registrationv1.MatchCondition{
					{Name: "not-the-shim", Expression: "request.userInfo.username != " + strconv.Quote(options.ShimUser)},
					{Name: "relevant", Expression: t.celRelevant()},
					{Name: kind, Expression: condition},
				},
				FailurePolicy:  &policy,
				TimeoutSeconds: &timeout,
				// A later webhook may add annotations that a user chose.
				ReinvocationPolicy:      new(registrationv1.IfNeededReinvocationPolicy),
				SideEffects:             new(registrationv1.SideEffectClassNone),
				AdmissionReviewVersions: []string{"v1"},
			}
		}
		needed := managed + " || " + t.celGuarded()
		required := hook("required", needed, registrationv1.Fail, requiredTimeoutSeconds)
		required.NamespaceSelector = byName(metav1.LabelSelectorOpNotIn, exemptNamespaces(options)...)

		optional := hook("optional", celNamespaceIn(exemptNamespaces(options))+" || !("+needed+")", registrationv1.Ignore, optionalTimeoutSeconds)
		optional.MatchConditions = append(optional.MatchConditions, registrationv1.MatchCondition{
			Name:       "not-the-scheduler",
			Expression: "request.namespace != " + strconv.Quote(options.Namespace) + " || !(" + t.celOwn() + ")",
		})
		hooks = append(hooks, required, optional)
	}
	return hooks
}

// configMapHooks fails open, since the ConfigMaps may be needed to repair the webhook. The shim
// keeps the last good configuration when a bad one gets past.
func configMapHooks(options Options, to endpoint) []registrationv1.ValidatingWebhook {
	defaults, configs := settings.ConfigMapNames(options.SchedulerName)
	return []registrationv1.ValidatingWebhook{{
		Name:              "configmaps" + hookDomain,
		ClientConfig:      to.clientConfig(configMapsPath),
		Rules:             rules(map[string][]string{"": {"configmaps"}}),
		NamespaceSelector: byName(metav1.LabelSelectorOpIn, options.Namespace),
		MatchConditions: []registrationv1.MatchCondition{
			{Name: "ours", Expression: "object.metadata.name in " + celList([]string{defaults, configs})},
		},
		FailurePolicy:           new(registrationv1.Ignore),
		TimeoutSeconds:          new(int32(requiredTimeoutSeconds)),
		SideEffects:             new(registrationv1.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
	}}
}

func rules(resources map[string][]string) (rules []registrationv1.RuleWithOperations) {
	for _, group := range slices.Sorted(maps.Keys(resources)) {
		rules = append(rules, registrationv1.RuleWithOperations{
			Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
			Rule:       registrationv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: resources[group]},
		})
	}
	return rules
}

func byName(operator metav1.LabelSelectorOperator, namespaces ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: operator, Values: namespaces},
	}}
}
