package server

import (
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"
	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/internal/coresettings"
	"github.com/allot-scheduler/allot/internal/filewatch"
)

const maxSettingsBytes = 1 << 20

// fileState is what has become of the configuration file. It never changes once stored.
type fileState struct {
	// config is the last good content.
	config *config.Config
	// refusal says why the present content is not that.
	refusal string
}

func (f *fileState) lists(partition string) bool {
	return f != nil && partitionOf(f.config, partition) != nil
}

// followFiles loads the files of the options, and watches them from then on.
func (s *Server) followFiles() error {
	var watches []func() error
	for _, file := range []struct {
		path    string
		limit   int
		load    func([]byte) error
		refused func(error)
	}{
		{s.options.SettingsFile, maxSettingsBytes, s.loadSettings, func(error) {}},
		// Last, because a good one starts partitions, and nothing may fail after that.
		{s.options.ConfigFile, config.MaxFileSize, s.loadConfig, s.refuseConfig},
	} {
		if file.path == "" {
			continue
		}
		load := func(data []byte, err error) error {
			if err != nil {
				return err
			}
			if err := file.load(data); err != nil {
				return fmt.Errorf("%s: %w", file.path, err)
			}
			return nil
		}
		watched, data, err := filewatch.Open(s.ctx, file.path, file.limit)
		if err := load(data, err); err != nil {
			return err
		}
		watches = append(watches, func() error {
			return watched.Follow(s.ctx, func(data []byte, err error) {
				if err := load(data, err); err != nil {
					s.log.Named("config").Error("Refused a file; its previous content stays in force", zap.Error(err))
					file.refused(err)
				}
			})
		})
	}
	for _, watch := range watches {
		s.tasks.Go(watch)
	}
	return nil
}

func (s *Server) loadConfig(data []byte) error {
	// To the parser, empty text means the default, which lets everybody in.
	if isBlank(config.UTF8(data)) {
		return errors.New("the file is empty")
	}
	loaded, err := config.Parse(data)
	if err != nil {
		return err
	}
	for _, warning := range loaded.Warnings {
		s.log.Named("config").Warn("The configuration is doubtful", zap.String("file", s.options.ConfigFile), zap.Stringer("warning", warning))
	}
	s.file.Store(&fileState{config: loaded})
	for _, partition := range loaded.Partitions {
		// This fails only when the server is stopping.
		_, _ = s.ensurePartition(strings.ToLower(partition.Name))
	}
	s.wakePartitions()
	return nil
}

func (s *Server) refuseConfig(why error) {
	s.file.Store(&fileState{config: s.file.Load().config, refusal: why.Error()})
	s.wakePartitions()
}

func (s *Server) loadSettings(data []byte) error {
	var raw map[string]string
	if err := yaml.Unmarshal([]byte(config.UTF8(data)), &raw); err != nil {
		return fmt.Errorf("want one `key: value` a line, such as `log.level: debug`: %w", err)
	}
	if _, problems := coresettings.Parse(raw); len(problems) > 0 {
		return errors.New(strings.Join(problems, "\n"))
	}
	s.changeSettings(func(st *settingsStore) { st.fromFile = raw })
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
