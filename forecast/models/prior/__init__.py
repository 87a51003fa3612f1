"""The prior for each area: swing from the previous result, and its error covariance."""
