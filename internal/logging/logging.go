// Package logging makes zap loggers whose levels change while a program runs.
//
// A logger's dotted name is its subsystem: logs.Named("core").Named("session") is
// core.session. Its level is that of the setting log.core.session.level, or else
// log.core.level, or else log.level, or else the --log-level flag.
package logging

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Options are the choices that hold for the life of a program. The zero value logs
// text at the info level.
type Options struct {
	// Level holds where no setting gives one.
	Level zapcore.Level
	// Format is "text" or "json".
	Format string
}

// AddFlags binds the options to --log-level and --log-format.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.Func("log-level", "lowest `level` to log where no log.* setting says otherwise: debug, info (the default), warn or error",
		func(text string) (err error) {
			o.Level, err = parseLevel(text)
			return err
		})
	flags.StringVar(&o.Format, "log-format", "text", "text or json")
}

// Logs is a program's root logger, with the levels of all that are derived from it.
type Logs struct {
	*zap.Logger
	initial zapcore.Level
	levels  atomic.Pointer[levels]
}

// New returns logs that are written to out.
func New(options Options, out io.Writer) (*Logs, error) {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.ISO8601TimeEncoder
	encoding.EncodeDuration = zapcore.StringDurationEncoder
	var encoder zapcore.Encoder
	switch options.Format {
	case "", "text":
		encoding.EncodeLevel = zapcore.CapitalLevelEncoder
		encoder = zapcore.NewConsoleEncoder(encoding)
	case "json":
		encoder = zapcore.NewJSONEncoder(encoding)
	default:
		return nil, fmt.Errorf("the log format is text or json, not %q", options.Format)
	}
	// The levels filter first, so this core takes all, libraries' verbose levels included.
	everything := zap.LevelEnablerFunc(func(zapcore.Level) bool { return true })
	return wrap(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(out)), everything), options.Level), nil
}

// Discard returns logs that go nowhere.
func Discard() *Logs { return wrap(zapcore.NewNopCore(), zapcore.InfoLevel) }

func wrap(core zapcore.Core, level zapcore.Level) *Logs {
	logs := &Logs{initial: level}
	logs.levels.Store(&levels{byName: map[string]zapcore.Level{"": level}, lowest: level})
	logs.Logger = zap.New(filter{Core: core, levels: &logs.levels})
	return logs
}

// Sampled returns a logger for messages that input can cause at any rate. Of each
// message it writes the first ten in a second, and then one in a thousand.
func Sampled(log *zap.Logger) *zap.Logger {
	return log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Second, 10, 1000)
	}))
}

type contextKey struct{}

// Into returns a context that carries logs.
func Into(ctx context.Context, logs *Logs) context.Context {
	return context.WithValue(ctx, contextKey{}, logs)
}

// From returns the logs that ctx carries, or else [Discard].
func From(ctx context.Context) *Logs {
	if logs, ok := ctx.Value(contextKey{}).(*Logs); ok {
		return logs
	}
	return Discard()
}
