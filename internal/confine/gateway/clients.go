package gateway

import (
	"crypto/sha1"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/confine/credential"
)

// Where a sandbox has the certificates that its programs trust.
const (
	bundlePath    = "/etc/corral/ca-bundle.pem"
	javaStorePath = "/etc/corral/ca-bundle.jks"

	// javaStorePassword protects nothing, since the store holds only certificates. The format needs one.
	javaStorePassword = "changeit"
)

// bundleVariables are the environment variables by which programs find the certificates to trust.
func bundleVariables() []string {
	return []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO"}
}

// Sandbox is what programs in a sandbox need in order to use a Gateway. None of it is secret.
type Sandbox struct {
	Env         []string          // KEY=value
	Files       map[string]string // content by absolute path
	JavaOptions []string          // for JAVA_TOOL_OPTIONS
	GitConfig   string            // for the system's git configuration
}

// Sandbox returns the settings for a sandbox whose proxy uses the gateway. A nil Gateway needs none.
func (g *Gateway) Sandbox() (Sandbox, error) {
	if g == nil {
		return Sandbox{}, nil
	}
	return g.sandbox()
}

func (g *Gateway) newSandbox() (Sandbox, error) {
	authority, err := g.authority()
	if err != nil {
		return Sandbox{}, fmt.Errorf("making the certificates for shell.http: %w", err)
	}
	// Hosts under shell.allowedHosts are tunnelled, so programs still need the certificates that the user trusts.
	certificates := append([][]byte{authority.certificate.Raw}, usersCertificates()...)
	s := Sandbox{
		Env:         []string{"npm_config_audit=false"}, // or each install would POST its list of packages, and be refused
		Files:       map[string]string{bundlePath: encodeBundle(certificates), javaStorePath: string(javaStore(certificates))},
		JavaOptions: []string{"-Djavax.net.ssl.trustStore=" + javaStorePath},
	}
	for _, name := range bundleVariables() {
		s.Env = append(s.Env, name+"="+bundlePath)
	}
	for name := range g.config.Tokens {
		s.Env = append(s.Env, name+"="+credential.Placeholder(name))
	}
	for _, rule := range g.config.Rules {
		if rule.GitCredentials || len(rule.Push) > 0 { // SSH cannot pass the proxy, so git uses HTTPS for such a host
			s.GitConfig += fmt.Sprintf("[url \"%s/\"]\n\tinsteadOf = git@%[2]s:\n\tinsteadOf = ssh://git@%[2]s/\n", rule.Origin, rule.Origin.Host)
		}
	}
	return s, nil
}

// UsersBundle returns all the certificates that the user trusts, those of some further files included, and
// the environment variables that must name the bundle. It returns nothing if the system's own would do.
func UsersBundle(files []string) (bundle string, variables []string) {
	if len(files) == 0 && !slices.ContainsFunc(bundleVariables(), func(name string) bool { return os.Getenv(name) != "" }) {
		return "", nil
	}
	return encodeBundle(usersCertificates(files...)), bundleVariables()
}

func encodeBundle(certificates [][]byte) string {
	var bundle strings.Builder
	for _, certificate := range certificates {
		bundle.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	}
	return bundle.String()
}

// usersCertificates returns those of the system's bundle, and of the files that the user's environment
// names. It copies only certificates, since such a file may also hold a private key.
func usersCertificates(further ...string) (certificates [][]byte) {
	paths := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
	for _, name := range bundleVariables() {
		paths = append(paths, os.Getenv(name))
	}
	seen := map[string]bool{}
	for _, path := range slices.Compact(append(paths, further...)) {
		content, _ := os.ReadFile(path) // most of these do not exist
		for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
				certificates, seen[string(block.Bytes)] = append(certificates, block.Bytes), true
			}
		}
	}
	return certificates
}

// javaStore encodes certificates as a JKS trust store, since Java reads no PEM bundle.
func javaStore(certificates [][]byte) (store []byte) {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	number := func(value int) { store = binary.BigEndian.AppendUint32(store, uint32(value)) }
	text := func(value string) { store = append(binary.BigEndian.AppendUint16(store, uint16(len(value))), value...) }
	store = binary.BigEndian.AppendUint32(store, magic)
	number(version)
	number(len(certificates))
	for i, certificate := range certificates {
		number(trustedCertificate)
		text(strconv.Itoa(i))                           // the alias
		store = binary.BigEndian.AppendUint64(store, 0) // the date
		text("X.509")
		number(len(certificate))
		store = append(store, certificate...)
	}
	// The format ends with a hash of the password in UTF-16, a fixed phrase, and all of the above.
	var password []byte
	for _, letter := range []byte(javaStorePassword) {
		password = append(password, 0, letter)
	}
	checksum := sha1.Sum(slices.Concat(password, []byte("Mighty Aphrodite"), store))
	return append(store, checksum[:]...)
}
