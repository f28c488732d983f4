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
		info := &allotv1.ConfigInfo{
			Checksum: state.Config.Checksum, QueuesYaml: state.Config.Text, Settings: settings.Raw, Refusal: cmp.Or(state.Refusal, state.Fallback),
		}
		var err error
		if !request.GetTextOnly() {
			info.Partitions, err = s.written(p, state.Config)
		}
		return &allotv1.GetConfigResponse{Config: info}, err
	})
}

// document is a configuration as messages, which must not be changed.
type document struct {
	of         *config.Config
	partitions []*allotv1.PartitionConfig
}

// written goes by way of JSON, in which the file's structs and the messages have
// the same keys. That is slow for a large file, so it is done once for each.
func (s *Service) written(p *server.Partition, c *config.Config) ([]*allotv1.PartitionConfig, error) {
	if known := s.documents.get(p); known.of == c {
		return known.partitions, nil
	}
	text, err := json.Marshal(c.Document)
	if err != nil {
		return nil, err
	}
	info := &allotv1.ConfigInfo{}
	if err := protojson.Unmarshal(text, info); err != nil {
		return nil, err
	}
	s.documents.set(p, document{c, info.GetPartitions()})
	return info.GetPartitions(), nil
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
