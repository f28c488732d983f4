package mirror

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

// This file has the two things besides its own annotations that shield a pod from
// preemption: its PriorityClass and its disruption budgets.

func (m *Mirror) setClass(class *schedulingv1.PriorityClass) {
	if meta.AllowPreemption(&metav1.ObjectMeta{}, &class.ObjectMeta) {
		m.removeClass(class)
	} else if m.optedOut[class.Name] == nil {
		m.optedOut[class.Name] = class
		m.redeclareClass(class.Name)
	}
}

func (m *Mirror) removeClass(class *schedulingv1.PriorityClass) {
	if m.optedOut[class.Name] != nil {
		delete(m.optedOut, class.Name)
		m.redeclareClass(class.Name)
	}
}

func (m *Mirror) redeclareClass(name string) {
	m.redeclare(func(pod *corev1.Pod) bool { return pod.Spec.PriorityClassName == name })
}

func budgetName(budget *policyv1.PodDisruptionBudget) string {
	return budget.Namespace + "/" + budget.Name
}

func (m *Mirror) setBudget(budget *policyv1.PodDisruptionBudget) {
	name := budgetName(budget)
	allowed := uint32(max(budget.Status.DisruptionsAllowed, 0))
	m.check(m.client.SetBudget(&allotv1.DisruptionBudget{Name: name, DisruptionsAllowed: allowed}), "budget", name)
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil { // Kubernetes too takes such a budget to cover no pod.
		selector = labels.Nothing()
	}
	if m.budgets[budget.Namespace] == nil {
		m.budgets[budget.Namespace] = map[string]labels.Selector{}
	}
	if selectors := m.budgets[budget.Namespace]; !reflect.DeepEqual(selectors[name], selector) {
		before := selectors[name]
		selectors[name] = selector
		m.redeclareSelected(budget.Namespace, before, selector)
	}
}

func (m *Mirror) removeBudget(budget *policyv1.PodDisruptionBudget) {
	name, selectors := budgetName(budget), m.budgets[budget.Namespace]
	before := selectors[name]
	if delete(selectors, name); len(selectors) == 0 {
		delete(m.budgets, budget.Namespace)
	}
	m.redeclareSelected(budget.Namespace, before)
	m.client.RemoveBudget(name)
}

func (m *Mirror) redeclareSelected(namespace string, selectors ...labels.Selector) {
	m.redeclare(func(pod *corev1.Pod) bool {
		return pod.Namespace == namespace && slices.ContainsFunc(selectors, func(selector labels.Selector) bool {
			return selector != nil && selector.Matches(labels.Set(pod.Labels))
		})
	})
}

func (m *Mirror) budgetsOf(pod *corev1.Pod) []string {
	var names []string
	for name, selector := range m.budgets[pod.Namespace] {
		if selector.Matches(labels.Set(pod.Labels)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
