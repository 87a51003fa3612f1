"""The pages of election night, and the files from which an open page updates itself."""
