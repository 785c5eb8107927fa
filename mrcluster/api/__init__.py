"""What a job is made of. Nothing here imports Arrow, so loading a job is quick."""
