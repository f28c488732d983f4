package volume

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// reach is a set of nodes: all of them, or those that match one of the terms. Kubernetes
// describes where storage is in four ways, and each is turned into this one.
type reach struct {
	all   bool
	terms []corev1.NodeSelectorTerm
}

var everywhere = reach{all: true}

func (r reach) includes(node *corev1.Node) bool {
	return r.all || slices.ContainsFunc(r.terms, func(term corev1.NodeSelectorTerm) bool {
		// Nearly every term has this form, and the library would check its syntax for each node anew.
		if e := labelIn(term); e != nil {
			value, has := node.Labels[e.Key]
			return has && slices.Contains(e.Values, value)
		}
		matches, _ := schedulinghelper.MatchNodeSelectorTerms(node, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
		return matches // An error only tells of a term that matches nothing.
	})
}

// labelIn returns the test of a term that has the form "label in values", or else nil.
func labelIn(term corev1.NodeSelectorTerm) *corev1.NodeSelectorRequirement {
	if e := term.MatchExpressions; len(e) == 1 && e[0].Operator == corev1.NodeSelectorOpIn && len(term.MatchFields) == 0 {
		return &e[0]
	}
	return nil
}

func allInclude(reaches []reach, node *corev1.Node) bool {
	return !slices.ContainsFunc(reaches, func(r reach) bool { return !r.includes(node) })
}

// union folds terms of the form "label in values" into one for each label, so that a
// thousand local volumes make one test and not a thousand.
func union(reaches ...reach) reach {
	var result reach
	values := map[string][]string{}
	for _, r := range reaches {
		if r.all {
			return everywhere
		}
		for _, term := range r.terms {
			if e := labelIn(term); e != nil {
				values[e.Key] = append(values[e.Key], e.Values...)
			} else {
				result.terms = append(result.terms, term)
			}
		}
	}
	for key, all := range values {
		result.terms = append(result.terms, term(in(key, all...)))
	}
	return result
}

func term(all ...corev1.NodeSelectorRequirement) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: all}
}

func in(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

func without(key string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpDoesNotExist}
}

func named(operator corev1.NodeSelectorOperator, names ...string) reach {
	return reach{terms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: operator, Values: names}},
	}}}
}

func affinityOf(volume *corev1.PersistentVolume) reach {
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		return reach{terms: affinity.Required.NodeSelectorTerms}
	}
	return everywhere
}

// hostsOf lists the hosts to which a local volume is confined. It is empty for any other.
func hostsOf(volume *corev1.PersistentVolume) []string {
	var hosts []string
	for _, term := range affinityOf(volume).terms {
		i := slices.IndexFunc(term.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool {
			return e.Key == corev1.LabelHostname && e.Operator == corev1.NodeSelectorOpIn
		})
		if i < 0 {
			return nil
		}
		if values := term.MatchExpressions[i].Values; hosts == nil {
			hosts = slices.Clip(values)
		} else {
			hosts = append(hosts, values...)
		}
	}
	return hosts
}

// zoneLabels are the labels by which a volume names its zones or regions, each with the
// node label that stands in for it on a node that lacks it.
var zoneLabels = []struct{ key, successor string }{
	{corev1.LabelTopologyZone, ""},
	{corev1.LabelTopologyRegion, ""},
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
}

// reachesOf must all hold of a node that is to use a bound volume.
func reachesOf(volume *corev1.PersistentVolume) []reach {
	reaches := []reach{affinityOf(migrated(volume))} // A CSI driver has zone labels of its own.
	for _, label := range zoneLabels {
		zones := strings.Split(volume.Labels[label.key], "__")
		if slices.Contains(zones, "") {
			continue
		}
		var unzoned corev1.NodeSelectorTerm // A node without any such label reaches every zone.
		for _, each := range zoneLabels {
			unzoned.MatchExpressions = append(unzoned.MatchExpressions, without(each.key))
		}
		terms := []corev1.NodeSelectorTerm{unzoned, term(in(label.key, zones...))}
		if label.successor != "" {
			terms = append(terms, term(without(label.key), in(label.successor, zones...)))
		}
		reaches = append(reaches, reach{terms: terms})
	}
	return reaches
}

func allowedTopologies(class *storagev1.StorageClass) reach {
	r := reach{all: len(class.AllowedTopologies) == 0}
	for _, topology := range class.AllowedTopologies {
		var all []corev1.NodeSelectorRequirement
		for _, e := range topology.MatchLabelExpressions {
			all = append(all, in(e.Key, e.Values...))
		}
		r.terms = append(r.terms, term(all...))
	}
	return r
}

func labelled(selector *metav1.LabelSelector) reach {
	if selector == nil {
		return reach{}
	}
	var all []corev1.NodeSelectorRequirement
	for key, value := range selector.MatchLabels {
		all = append(all, in(key, value))
	}
	for _, e := range selector.MatchExpressions {
		all = append(all, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOperator(e.Operator), Values: e.Values})
	}
	return reach{all: len(all) == 0, terms: []corev1.NodeSelectorTerm{term(all...)}}
}

func (m *Manager) selectors(n *needs) []*allotv1.NodeSelector {
	var reaches []reach
	for _, volume := range n.bound {
		reaches = append(reaches, reachesOf(volume)...)
	}
	for _, u := range n.unbound {
		reaches = append(reaches, u.reaches()...)
	}
	if short := m.nodesWithTooFew(n.unbound); len(short) > 0 {
		reaches = append(reaches, named(corev1.NodeSelectorOpNotIn, short...))
	}
	var selectors []*allotv1.NodeSelector
	for _, r := range reaches {
		if !r.all {
			selectors = append(selectors, &allotv1.NodeSelector{Terms: translate.NodeSelectorTerms(r.terms)})
		}
	}
	return translate.Canonical(selectors)
}

// nodesWithTooFew names the nodes that have a volume for each pvc of a pod, but not for all
// of them at once. No test of labels can say that.
func (m *Manager) nodesWithTooFew(all []*unbound) []string {
	rivals := slices.DeleteFunc(slices.Clone(all), func(u *unbound) bool { return len(u.candidates) == 0 })
	if len(rivals) < 2 {
		return nil
	}
	var names []string
	nodes, _ := m.nodes.List(labels.Everything())
	for _, node := range nodes {
		if _, lacking := chooseAll(rivals, node, nil); lacking != nil {
			if _, evenAlone := chooseAll([]*unbound{lacking}, node, nil); evenAlone == nil {
				names = append(names, node.Name)
			}
		}
	}
	return names
}
