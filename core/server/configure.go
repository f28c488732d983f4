package server

import (
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/internal/coresettings"
)

// proposal is a configuration from a shim, parsed and ready for the partition to judge.
type proposal struct {
	revision, fallback string
	settings           map[string]string
	// config is nil if the queues are refused or overruled.
	config   *config.Config
	refusal  string
	warnings []string
}

// propose does the slow part of a reload, off the partition's goroutine. message may be nil.
func (s *session) propose(message *allotv1.Configuration) *proposal {
	p := &proposal{revision: clip(message.GetRevision()), fallback: clip(message.GetFallbackReason()), settings: message.GetSettings()}
	if len(p.settings) > MaxSettings {
		p.refusal = fmt.Sprintf("there are %d settings, and the limit is %d", len(p.settings), MaxSettings)
		return p
	}
	_, p.warnings = coresettings.Parse(p.settings)
	if s.partition.server.file.Load() != nil {
		return p
	}
	parsed, err := s.parseQueues(message.GetQueuesYaml())
	if err != nil {
		p.refusal = err.Error()
		return p
	}
	name := s.partition.name
	for _, warning := range parsed.Warnings {
		p.warnings = append(p.warnings, warning.String())
	}
	if partitionOf(parsed, name) == nil {
		p.warnings = append(p.warnings, notConfigured(name))
	}
	p.config = parsed
	return p
}

func (s *session) parseQueues(text string) (*config.Config, error) {
	// A reconnect or a change of settings brings the same text, and input waits while it is parsed.
	if current := s.partition.Status().Config; current != nil && current.Text == text {
		return current, nil
	}
	parsed, err := config.Parse([]byte(text))
	if err == nil && isBlank(config.UTF8([]byte(text))) {
		// The built-in default suits a partition of any name.
		parsed.Partitions[0].Name, parsed.Document.Partitions[0].Name = s.partition.name, s.partition.name
	}
	return parsed, err
}

// consider puts a proposal in force unless it is bad, and returns the shim's answer.
func (l *loop) consider(p *proposal) *allotv1.ConfigurationResult {
	log := l.log.Named("config").With(zap.String("revision", p.revision))
	l.status.Fallback = p.fallback
	if p.refusal != "" {
		log.Error("Refused the shim's configuration", zap.String("reason", p.refusal))
		l.status.Counters.RefusedReloads++
	} else {
		l.server.changeSettings(func(st *settingsStore) { st.ofShims[l.partition.name] = p.settings })
		l.followSettings()
	}
	for _, warning := range p.warnings {
		log.Warn("The configuration is doubtful", zap.String("warning", warning))
	}
	if !l.status.FromFile {
		if l.status.Refusal = p.refusal; p.config != nil {
			l.status.ConfigRevision = p.revision
			l.adopt(p.config)
		}
	}
	l.configureEngine()
	return &allotv1.ConfigurationResult{Revision: p.revision, Error: p.refusal, Warnings: p.warnings, Overruled: l.status.FromFile}
}

// followFile catches up with the configuration file, if there is one.
func (l *loop) followFile() {
	file := l.server.file.Load()
	if file == l.file {
		return
	}
	l.file, l.status.FromFile, l.status.Refusal = file, true, file.refusal
	if file.refusal != "" {
		l.status.Counters.RefusedReloads++
	}
	l.adopt(file.config)
	// The state that a session left is a record, in which time stands still.
	if l.session != nil || l.status.Counters.Sessions == 0 {
		l.advance()
	}
	l.configureEngine()
}

// adopt makes c the configuration in force.
func (l *loop) adopt(c *config.Config) {
	if current := l.status.Config; current == nil || current.Text != c.Text {
		l.status.Config, l.applied = c, false
		l.status.Counters.Reloads++
		l.log.Named("config").Info("Loaded the configuration", zap.String("checksum", c.Checksum))
	}
}

// configureEngine gives the engine the configuration in force, unless it has it.
func (l *loop) configureEngine() {
	if l.applied {
		return
	}
	l.applied = l.status.Config != nil
	if own := partitionOf(l.status.Config, l.partition.name); own != nil {
		l.lastListed, l.configured = own, true
		l.engine.Configure(own)
		l.groups.use(own.GroupResolver)
		return
	}
	// A new session's engine is still empty, so this admits nothing new.
	if !l.configured && l.lastListed != nil {
		l.configured = true
		l.engine.Configure(l.lastListed)
	}
	why := notConfigured(l.partition.name)
	if l.status.Config == nil {
		why = clip("the queue configuration was refused: " + strings.ReplaceAll(l.status.Refusal, "\n", "; "))
	}
	l.engine.Close(why)
	l.groups.suspend(why)
}

func notConfigured(partition string) string {
	return fmt.Sprintf("the queue configuration has no partition %q, so it takes no new applications", partition)
}

// partitionOf returns the part of c, which may be nil, that describes a partition, or nil.
func partitionOf(c *config.Config, name string) *config.Partition {
	if c == nil {
		return nil
	}
	own, _ := c.Partition(name)
	return own
}
