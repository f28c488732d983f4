package placement

import "strconv"

// Description is a rule as queries show it.
type Description struct {
	Name       string
	Parameters map[string]string
	// Filter is nil if the rule's filter lists nobody.
	Filter *FilterDescription
	Parent *Description
}

// FilterDescription is a filter as queries show it. Its Type is "allow" or "deny".
type FilterDescription struct {
	Type                            string
	Users, Groups                   []string
	UserExpression, GroupExpression string
}

// Describe returns the rules in the order in which they are tried, ending with the implicit one
// that sends applications that already run to the recovery queue.
func (rs Rules) Describe() []Description {
	var all []Description
	for _, rule := range rs.orImplicit() {
		all = append(all, *rule.describe())
	}
	return append(all, Description{Name: "recovery", Parameters: map[string]string{"queue": RecoveryQueue}})
}

func (r *Rule) describe() *Description {
	if r == nil {
		return nil
	}
	name, parameters := r.Source.describe()
	parameters["create"] = strconv.FormatBool(r.Create)
	return &Description{Name: name, Parameters: parameters, Filter: r.Filter.describe(), Parent: r.Parent.describe()}
}

func (f Filter) describe() *FilterDescription {
	if f.empty() {
		return nil
	}
	d := &FilterDescription{Type: "allow"}
	if f.Deny {
		d.Type = "deny"
	}
	d.Users, d.UserExpression = f.Users.describe()
	d.Groups, d.GroupExpression = f.Groups.describe()
	return d
}

func (n Names) describe() (list []string, expression string) {
	if n.expression != nil {
		return nil, n.expression.String()
	}
	return n.sorted, ""
}
