package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
)

// MinToken is the fewest characters in api_token.
const MinToken = 16

// Sources are where settings come from. A flag wins over a variable, and that over the file.
type Sources struct {
	// File is the config file's path, or empty.
	File string
	// Environment has NAME=VALUE pairs, as from [os.Environ]. An empty variable counts as not set.
	Environment []string
	// Flags has the flags that were given, by [Option.Flag].
	Flags map[string]string
}

func (from Sources) variable(name string) string {
	for _, pair := range from.Environment {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Load reads and checks the settings. It calls nobody. Its errors name the setting as it was
// given, and never quote a secret.
func Load(from Sources) (*Settings, error) {
	s := &Settings{origins: map[string]string{}, Providers: map[string]Provider{}, Endpoints: map[string]Endpoint{}}
	var faults []error
	for _, option := range Options() {
		if option.Default != "" {
			faults = append(faults, option.set(s, option.Default))
		}
	}
	var file []byte
	if from.File != "" {
		var err error
		if file, err = os.ReadFile(from.File); err != nil {
			return nil, fmt.Errorf("read the config file: %w", err)
		}
		faults = append(faults, s.readFile(from.File, file))
	}
	for _, option := range Options() {
		faults = append(faults, s.override(option, from))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	if err := errors.Join(s.checkSpelling(from.Environment, file), s.checkToken(), s.checkOIDC(), s.connect(), s.connectAlerts()); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Settings) override(option Option, from Sources) error {
	origin := "--" + option.Flag()
	text, given := from.Flags[option.Flag()]
	if !given {
		origin, text = option.Variable(), from.variable(option.Variable())
		given = text != ""
	}
	if !given {
		return nil
	}
	s.origins[option.Key] = origin
	if err := option.set(s, strings.TrimSpace(text)); err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	return nil
}

func (s *Settings) readFile(path string, content []byte) error {
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	if err := toml.NewDecoder(bytes.NewReader(content)).DisallowUnknownFields().Decode(s); err != nil {
		return locate(path, content, err)
	}
	var given map[string]any // only its keys are read
	if err := toml.Unmarshal(content, &given); err != nil {
		return explain(path, err)
	}
	for key := range given {
		s.origins[strings.ToLower(key)] = key + " in " + path
	}
	return nil
}

// explain leaves out the decoder's excerpt of the file, whose lines may hold secrets.
func explain(path string, err error) error {
	at := func(failure *toml.DecodeError, message string) error {
		line, _ := failure.Position()
		if key := strings.Join(failure.Key(), "."); key != "" {
			message = key + ": " + message
		}
		return fmt.Errorf("%s, line %d: %s", path, line, message)
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var faults []error
		for i := range unknown.Errors {
			faults = append(faults, at(&unknown.Errors[i], "there is no such key here; "+keyAdvice(unknown.Errors[i].Key())))
		}
		return errors.Join(faults...)
	}
	if failure, ok := errors.AsType[*toml.DecodeError](err); ok {
		message := strings.TrimPrefix(failure.Error(), "toml: ")
		if kind := wrongKind.FindStringSubmatch(message); kind != nil {
			message = "a TOML " + kind[1] + " does not fit here; text and durations take quotes, and numbers, true and false take none"
		} else if strings.HasSuffix(message, "at start of value") {
			message = "this value cannot be read; text and durations take quotes"
		}
		return at(failure, message)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func keyAdvice(key toml.Key) string {
	option, found := meant(key[len(key)-1])
	switch {
	case found && len(key) == 1:
		return "did you mean " + option.Key + "?"
	case found && option.Key == key[len(key)-1]:
		return "if it is meant for the whole server, move it above the first [table]"
	default:
		return "check its spelling and the [table] above it against docs/settings.md"
	}
}

var wrongKind = regexp.MustCompile(`^cannot decode TOML (.+?) into `)

// locate finds the line of a refused value that has no quotes, which the decoder does not tell:
// it is the first at which the file, read up to there, fails the same way.
func locate(path string, content []byte, err error) error {
	if _, placed := errors.AsType[*toml.DecodeError](err); placed {
		return explain(path, err)
	}
	var number, end int
	for line := range bytes.Lines(content) {
		number, end = number+1, end+len(line)
		if same := toml.Unmarshal(content[:end], new(Settings)); same != nil && same.Error() == err.Error() {
			key, _, _ := bytes.Cut(line, []byte("="))
			return fmt.Errorf("%s, line %d: %s: %w", path, number, bytes.TrimSpace(key), err)
		}
	}
	return explain(path, err)
}

func (s *Settings) checkToken() error {
	token := s.APIToken.Reveal()
	if token != "" && (len(token) < MinToken || strings.ContainsFunc(token, unicode.IsSpace)) {
		return fmt.Errorf("%s must be at least %d characters with no spaces, since it can refund orders; make one with: openssl rand -hex 24",
			s.Name("api_token"), MinToken)
	}
	return nil
}

func (s *Settings) checkOIDC() error {
	if s.OIDC == nil {
		return nil
	}
	return s.OIDC.Check()
}

// Logger makes the log that the settings ask for.
func (s *Settings) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel.Level}
	if s.LogFormat.name == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
