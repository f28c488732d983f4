package config

import "testing"

func TestEmptyTextGivesTheDefault(t *testing.T) {
	c, err := Parse(nil)
	if err != nil {
		t.Fatal(err)
	}
	if p, ok := c.Partition("DEFAULT"); !ok || !p.Root.SubmitACL.AllowsEverybody() || len(c.Warnings) > 0 {
		t.Errorf("partition %+v, warnings %v", p, c.Warnings)
	}
}
