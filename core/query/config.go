package query

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/server"
)

// GetConfig implements the query service.
func (s *Service) GetConfig(_ context.Context, request *allotv1.GetConfigRequest) (*allotv1.GetConfigResponse, error) {
	settings, _ := s.core.Settings()
	return gather(s, request.GetPartition(), func(p *server.Partition) (*allotv1.GetConfigResponse, error) {
		state := p.Status()
		switch {
		case state.Config == nil && state.Refusal != "":
			return nil, status.Errorf(codes.Unavailable, "Partition %s has no configuration: %s", p.Name(), state.Refusal)
		case state.Config == nil:
			return nil, notSynced(p.Name())
		}
		info, err := configInfo(state.Config)
		if err != nil {
			return nil, err
		}
		info.Settings, info.Refusal = settings.Raw, cmp.Or(state.Refusal, state.Fallback)
		return &allotv1.GetConfigResponse{Config: info}, nil
	})
}

// configInfo goes by way of JSON, in which the document and the message have the same keys.
func configInfo(c *config.Config) (*allotv1.ConfigInfo, error) {
	text, err := json.Marshal(c.Document)
	if err != nil {
		return nil, err
	}
	info := &allotv1.ConfigInfo{}
	err = protojson.Unmarshal(text, info)
	info.QueuesYaml = c.Text
	return info, err
}

// ValidateConfig implements the query service.
func (s *Service) ValidateConfig(ctx context.Context, request *allotv1.ValidateConfigRequest) (*allotv1.ValidateConfigResponse, error) {
	if err := s.validating.enter(ctx); err != nil {
		return nil, err
	}
	defer s.validating.leave()
	c, err := config.Parse(request.GetQueuesYaml())
	if err != nil {
		return &allotv1.ValidateConfigResponse{Reason: strings.ToValidUTF8(err.Error(), "?")}, nil
	}
	response := &allotv1.ValidateConfigResponse{Allowed: true, Checksum: c.Checksum, ChecksumMatch: new(c.DeclaredChecksum == c.Checksum)}
	for _, warning := range c.Warnings {
		response.Warnings = append(response.Warnings, strings.ToValidUTF8(warning.String(), "?"))
	}
	return response, nil
}
