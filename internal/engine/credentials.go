package engine

// CredentialVariables returns the names of the variables that hold the model's credentials.
func CredentialVariables() []string {
	return []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"}
}
