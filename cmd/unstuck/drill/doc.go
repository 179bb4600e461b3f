// Package drill tests the built program under load, and judges it by the sandbox's books. The
// tests that break databases need the build tag "drill" and Linux: see .ci/full.
package drill
