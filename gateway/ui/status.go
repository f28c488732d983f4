package ui

import (
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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
	config, err := v.client.GetConfig(v.ctx, &allotv1.GetConfigRequest{Partition: v.Partition, TextOnly: true})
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

type health struct {
	// Checks is empty if the settings turn them off.
	Checks, Failed []*allotv1.HealthCheck
}

// loadHealth covers every partition.
func loadHealth(v *visit) (health, error) { return v.health(&allotv1.GetHealthRequest{}) }

func (v *visit) health(request *allotv1.GetHealthRequest) (h health, err error) {
	response, err := v.client.GetHealth(v.ctx, request)
	if status.Code(err) == codes.NotFound {
		return h, nil
	}
	h.Checks = response.GetChecks()
	h.Failed = slices.DeleteFunc(slices.Clone(h.Checks), (*allotv1.HealthCheck).GetSucceeded)
	return h, err
}
