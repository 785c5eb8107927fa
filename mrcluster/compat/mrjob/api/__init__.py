"""What an mrjob job imports. The names and their behaviour are those of mrjob 0.7."""
