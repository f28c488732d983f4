package constraint

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Validate returns what is wrong with s, or nil.
func (s Spec) Validate() error {
	var errs []error
	for _, selector := range slices.Concat(s.NodeSelectors, s.VolumeSelectors) {
		for _, term := range selector {
			errs = append(errs, term.validate())
		}
	}
	for _, p := range s.NodePreferences {
		errs = append(errs, p.Term.validate(), require(p.Weight > 0, "a node preference needs a weight above 0"))
	}
	for _, t := range s.Tolerations {
		errs = append(errs, require(t.Effect <= NoExecute, "a toleration has an unknown effect"))
	}
	for _, term := range slices.Concat(s.Affinity, s.AntiAffinity) {
		errs = append(errs, validateAll(term.Pods.Labels),
			require(term.TopologyKey != "", "an affinity term needs a topology key"),
			require(term.Weight >= 0, "an affinity term has a negative weight"))
	}
	for _, rule := range s.Spread {
		errs = append(errs, validateAll(rule.Pods.Labels),
			require(rule.TopologyKey != "", "a topology spread needs a topology key"),
			require(rule.MaxSkew > 0, "a topology spread needs a max skew of at least 1"))
	}
	for _, claim := range s.Claims {
		errs = append(errs, require(claim.Name != "", "a claim needs a name"))
	}
	return errors.Join(errs...)
}

// Validate returns what is wrong with t, or nil.
func (t Traits) Validate() error {
	for _, taint := range t.Taints {
		if taint.Key == "" || taint.Effect == AnyEffect || taint.Effect > NoExecute {
			return fmt.Errorf("taint %q needs a key and a known effect", taint.Key)
		}
	}
	return nil
}

func (t NodeTerm) validate() error { return errors.Join(validateAll(t.Labels), validateAll(t.Names)) }

func validateAll(requirements []Requirement) error {
	for _, r := range requirements {
		if err := r.validate(); err != nil {
			return fmt.Errorf("the requirement on %q %w", r.Key, err)
		}
	}
	return nil
}

func (r Requirement) validate() error {
	switch r.Operator {
	case In, NotIn:
		return require(len(r.Values) > 0, "needs a value")
	case Exists, DoesNotExist:
		return require(len(r.Values) == 0, "takes no values")
	case GreaterThan, LessThan:
		if len(r.Values) != 1 {
			return errors.New("needs exactly one value")
		}
		_, err := strconv.ParseInt(r.Values[0], 10, 64)
		return require(err == nil, "needs an integer")
	default:
		return errors.New("has an unknown operator")
	}
}

func require(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}
