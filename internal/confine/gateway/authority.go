package gateway

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"
)

// authority is a certificate authority for one session. Its key never leaves this process's memory.
type authority struct {
	certificate *x509.Certificate
	// servers holds the TLS settings with which the proxy stands in for each host.
	servers map[string]*tls.Config
}

// newAuthority issues a certificate for each host. It then drops the authority's key, so nobody can issue another.
func newAuthority(hosts []string) (*authority, error) {
	root, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Corral sandbox authority"},
		IsCA:    true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	a := &authority{certificate: root.Leaf, servers: map[string]*tls.Config{}}
	for _, host := range hosts {
		template := &x509.Certificate{
			Subject:  pkix.Name{CommonName: "Corral sandbox proxy"},
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = []net.IP{address}
		} else {
			template.DNSNames = []string{host}
		}
		server, err := issue(template, root)
		if err != nil {
			return nil, err
		}
		a.servers[host] = &tls.Config{Certificates: []tls.Certificate{*server}, NextProtos: []string{"http/1.1", "http/1.0"}}
	}
	return a, nil
}

// issue makes a key and its certificate. With no issuer, the certificate signs itself.
func issue(template *x509.Certificate, issuer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.BasicConstraintsValid = true
	template.NotBefore, template.NotAfter = time.Now().AddDate(0, 0, -1), time.Now().AddDate(1, 0, 0)
	encoded, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(encoded)
	return &tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key, Leaf: leaf}, err
}
