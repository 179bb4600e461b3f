package access

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

// The bounds of a password, in characters.
const (
	MinPassword = 8
	MaxPassword = 1024
)

const (
	// Each hash takes 19 MiB and a core, so a flood of sign-ins must leave room for checkouts.
	concurrentHashes = 2
	hashWait         = 5 * time.Second
	hashBytes        = 32
	costFormat       = "m=%d,t=%d,p=%d"
)

type cost struct {
	memoryKiB, passes uint32
	lanes             uint8
}

// currentCost is OWASP's recommendation for argon2id. Each stored hash names its own.
var currentCost = cost{memoryKiB: 19 * 1024, passes: 2, lanes: 1}

var errDamagedHash = errors.New("a stored password hash is damaged; set that user's password again")

// A hasher derives keys from passwords, a few at a time.
type hasher struct{ slots chan struct{} }

func newHasher() hasher { return hasher{make(chan struct{}, concurrentHashes)} }

func (h hasher) derive(ctx context.Context, password string, salt []byte, c cost) ([]byte, error) {
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-time.After(hashWait):
		return nil, ErrBusy
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// Keyboards differ in the code points that they send for the same characters.
	return argon2.IDKey([]byte(norm.NFKC.String(password)), salt, c.passes, c.memoryKiB, c.lanes, hashBytes), nil
}

// hash checks a new password, and returns its hash in the PHC string format.
func (h hasher) hash(ctx context.Context, password string) (string, error) {
	if length := utf8.RuneCountInString(password); length < MinPassword || length > MaxPassword {
		return "", ErrBadPassword
	}
	salt := []byte(rand.Text())
	key, err := h.derive(ctx, password, salt, currentCost)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=%d$"+costFormat+"$%s$%s", argon2.Version,
		currentCost.memoryKiB, currentCost.passes, currentCost.lanes, encode(salt), encode(key)), err
}

// matches takes as long with no stored hash as with one, so its time tells nobody who exists.
func (h hasher) matches(ctx context.Context, password, stored string) (bool, error) {
	if stored == "" {
		_, err := h.derive(ctx, password, []byte(rand.Text()), currentCost)
		return false, err
	}
	parts := strings.Split(stored, "$")
	if len(parts) != 6 {
		return false, errDamagedHash
	}
	var c cost
	_, badCost := fmt.Sscanf(parts[3], costFormat, &c.memoryKiB, &c.passes, &c.lanes)
	salt, badSalt := base64.RawStdEncoding.DecodeString(parts[4])
	want, badKey := base64.RawStdEncoding.DecodeString(parts[5])
	if errors.Join(badCost, badSalt, badKey) != nil {
		return false, errDamagedHash
	}
	got, err := h.derive(ctx, password, salt, c)
	return err == nil && subtle.ConstantTimeCompare(got, want) == 1, err
}
