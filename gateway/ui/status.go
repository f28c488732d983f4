package ui

import (
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
)

const linesPerPage = 400

type configurationPage struct {
	Config *allotv1.ConfigInfo
	Rules  []*allotv1.PlacementRuleInfo
	// Lines are those of queues.yaml that are on this page.
	Lines []string
	Pager Pager
}

func loadConfiguration(v *visit) (p configurationPage, err error) {
	config, err := v.client.GetConfig(v.ctx, &allotv1.GetConfigRequest{Partition: v.Partition})
	if err != nil {
		return p, err
	}
	p.Config = config.GetConfig()
	var lines []string
	for line := range strings.Lines(p.Config.GetQueuesYaml()) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	w := v.window(linesPerPage)
	p.Lines, p.Pager = cut(lines, w), v.pager(w, int64(len(lines)))
	rules, err := v.client.ListPlacementRules(v.ctx, &allotv1.ListPlacementRulesRequest{Partition: v.Partition})
	p.Rules = rules.GetRules()
	return p, err
}

// healthPage covers every partition.
type healthPage struct {
	Checks, Failed []*allotv1.HealthCheck
}

func loadHealth(v *visit) (healthPage, error) {
	health, err := v.client.GetHealth(v.ctx, &allotv1.GetHealthRequest{})
	return healthPage{health.GetChecks(), failedChecks(health)}, err
}

func failedChecks(health *allotv1.GetHealthResponse) (failed []*allotv1.HealthCheck) {
	for _, check := range health.GetChecks() {
		if !check.GetSucceeded() {
			failed = append(failed, check)
		}
	}
	return failed
}
